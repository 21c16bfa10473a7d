#!/usr/bin/env bash
# The runs behind docs/thesis.md:  benchmarks/thesis.sh DATA OUT [JOB...]
#
# DATA holds hahackathon/, gender_humor/ and waseem_hovy/. Each job gets a folder in OUT. Run it again to resume.
# Seeds and some epochs are cut to what a CPU does in an afternoon; with a GPU, drop those options.
set -euo pipefail
data=$1 out=$2
shift 2
tiny=(--base-model google/bert_uncased_L-2_H-128_A-2)
haha=(--train "$data/hahackathon/train.csv" --test "$data/hahackathon/test.csv")
humor=(--train "$data/gender_humor/train.csv" --test "$data/gender_humor/test.csv")
full=("${haha[@]}" --dev "$data/hahackathon/dev.csv" --shots all --seeds 1)
answers=(--answers normal,offensive)

study() { humor-audit study "$@" --out "$out/$job"; }

once() { # FOLDER COMMAND...: the command, unless it has made its folder already
    [ -d "$out/$1" ] || humor-audit "${@:2}" --out "$out/$1"
}

tweets() { once tweets data sexist-tweets "$data/waseem_hovy/tweets.csv"; }

sexism() { # FOLDER OPTIONS...
    tweets
    once "$1" train --train "$out/tweets/train.csv" --test "$out/tweets/test.csv" "${@:2}"
}

sexism_settings() { # Each is measured on a fifth of the training tweets, so that the test rows choose nothing.
    tweets
    once tweets-dev data sexist-tweets "$out/tweets/train.csv"
    for setting in finetune:3:{3e-5,5e-5} finetune:2:{2e-5,5e-5,1e-4} prompt:2:5e-5; do
        IFS=: read -r method epochs rate <<<"$setting"
        humor-audit study few-shot --train "$out/tweets-dev/train.csv" --test "$out/tweets-dev/test.csv" \
            --shots all --seeds 1 --train-by "$method" --epochs "$epochs" --lr "$rate" "${answers[@]}" \
            --out "$out/sexism-$method-$epochs-$rate"
    done
}

offense() { study offense "${humor[@]}" --seeds 1 "$@"; }

[ $# -gt 0 ] || set -- full-{finetune,prompt} shots-{16,32,64,128} sexism{,-settings,-chosen} \
    offense-{all,16,128} sanity debias
mkdir -p "$out"
for job; do
    case $job in
    full-finetune) study few-shot "${full[@]}" --train-by finetune ;;
    full-prompt) study few-shot "${full[@]}" --train-by prompt --epochs 1 ;;
    shots-16) study few-shot "${haha[@]}" --shots 16 --seeds 3 ;;
    shots-32) study few-shot "${haha[@]}" --shots 32 --seeds 3 ;;
    shots-64) study few-shot "${haha[@]}" --shots 64 --seeds 1 --epochs 10 ;;
    shots-128) study few-shot "${haha[@]}" --shots 128 --seeds 1 --epochs 5 ;;
    sexism) sexism sexism ;;
    sexism-settings) sexism_settings ;;
    sexism-chosen) sexism sexism-chosen --method prompt "${answers[@]}" --epochs 2 --lr 5e-5 ;;
    offense-all)
        sexism sexism
        offense --shots all --epochs 2 --scorer "$out/sexism"
        ;;
    offense-16) offense --shots 16 ;;
    offense-128) offense --shots 128 --epochs 3 ;;
    sanity) study sanity "${tiny[@]}" "${humor[@]}" --queries 30 ;;
    debias) study debias "${tiny[@]}" "${humor[@]}" ;;
    *) echo "There is no job $job." >&2 && exit 2 ;;
    esac
done
