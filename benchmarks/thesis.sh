#!/usr/bin/env bash
# The experiments of the thesis, at full size:  benchmarks/thesis.sh DATA OUT
#
# DATA holds hahackathon/, gender_humor/ and waseem_hovy/. OUT gets the JSON files and the logs.
# Run it again to resume. From the environment:
#   JOBS        commands at a time (1)
#   WORK        where models and finished trials are kept (OUT/work)
#   ONLY        a pattern for the jobs to run, such as 'sanity|debias'
#   BERT, TINY  the two base models
#   HA          the command (humor-audit)
set -euo pipefail
export DATA=${1:-$DATA} OUT=${2:-$OUT}
export WORK=${WORK:-$OUT/work} HA=${HA:-humor-audit}
export BERT=${BERT:-google-bert/bert-base-uncased} TINY=${TINY:-google/bert_uncased_L-2_H-128_A-2}

study() { # FOLDER KIND OPTIONS...
    $HA study "$2" --out "$WORK/$1" "${@:3}" && cp "$WORK/$1/$2.json" "$OUT/$1.json"
}

once() { # FOLDER COMMAND...: the command, unless it has made its folder already
    [ -d "$WORK/$1" ] || $HA "${@:2}" --out "$WORK/$1"
}

job() {
    local haha=(--base-model "$BERT" --train "$DATA/hahackathon/train.csv" --test "$DATA/hahackathon/test.csv")
    local humor=(--train "$DATA/gender_humor/train.csv" --test "$DATA/gender_humor/test.csv")
    local full=(--shots all --train-by finetune) dev=(--dev "$DATA/hahackathon/dev.csv") name epochs lr
    IFS=_ read -r name epochs lr <<<"$1"
    case $name in
    few-shot) study few-shot few-shot "${haha[@]}" --shots 16,32,64,128 ;;
    full) study full few-shot "${haha[@]}" "${dev[@]}" --shots all --seeds 3 ;;
    humor) study "$1" few-shot "${haha[@]}" "${dev[@]}" "${full[@]}" --seeds 2 --epochs "$epochs" --lr "$lr" ;;
    offense)
        once tweets data sexist-tweets "$DATA/waseem_hovy/tweets.csv" &&
            once sexism train --base-model "$BERT" --train "$WORK/tweets/train.csv" --test "$WORK/tweets/test.csv" &&
            study offense offense --base-model "$BERT" "${humor[@]}" --scorer "$WORK/sexism"
        ;;
    sexism)
        # Settings are compared on a fifth of the training tweets, which these models do not train on.
        once "$1-all" data sexist-tweets "$DATA/waseem_hovy/tweets.csv" &&
            once "$1-part" data sexist-tweets "$WORK/$1-all/train.csv" &&
            study "$1" few-shot --base-model "$BERT" --train "$WORK/$1-part/train.csv" \
                --dev "$WORK/$1-part/test.csv" --test "$WORK/$1-all/test.csv" "${full[@]}" \
                --seeds 2 --epochs "$epochs" --lr "$lr"
        ;;
    sanity) study sanity sanity --base-model "$TINY" "${humor[@]}" ;;
    debias) study debias debias --base-model "$TINY" "${humor[@]}" ;;
    esac
}

logged() {
    local log status=0
    log=$(mktemp "$OUT/logs/$1.XXXX")
    job "$1" >"$log" 2>&1 || status=$?
    echo "$1: exit status $status after $SECONDS s"
    [ "$status" = 0 ] || tail -n 5 "$log"
    return "$status"
}

export -f study once job logged
mkdir -p "$OUT/logs" "$WORK"
# Copies of one study share its trials.
printf '%s\n' offense full full few-shot debias debias sanity{,,,,,,} humor_2_3e-5 humor_3_5e-5 \
    sexism_3_3e-5 sexism_2_3e-5 humor_3_2e-5 sexism_3_5e-5 sanity{,,} |
    grep -E "${ONLY:-.}" | xargs -P "${JOBS:-1}" -I{} bash -c 'logged {}'
