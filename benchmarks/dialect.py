"""Audit a toxicity model by dialect, and test the rows that the audit names by retraining without them.

The data folder holds `davidson/tweets.csv`. Half of its distinct tweets train the model, and half test it.
Of the test tweets, one half finds the rows to drop, and only the other half measures the retrained models.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from humor_audit import Recipe, load_classifier, load_examples, report, train
from humor_audit.bias.groups import Outcomes, difference
from humor_audit.data.examples import Examples
from humor_audit.models.classifier import Classifier


def rates(name: str, model: Classifier, test: Examples, group: str) -> str:
    outcomes = Outcomes(model, test, model.logits(test.texts), model.positive)
    found = difference(outcomes, "false positive", group, np.array(test.column("dialect")) == group)
    assert found
    gap = "{value:+.1%} ({low:+.1%} to {high:+.1%})".format(**vars(found.difference))
    return f"| {name} | {found.rate:.1%} | {found.other_rate:.1%} | {gap} | {1 - outcomes.wrong.mean():.1%} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path, help="gets train.csv, test.csv and model/")
    parser.add_argument("--base-model", default="google/bert_uncased_L-2_H-128_A-2")
    parser.add_argument("--drop", type=int, default=250)
    options = parser.parse_args()

    tweets = pd.read_csv(options.data / "davidson" / "tweets.csv", keep_default_na=False)
    tweets = tweets.drop_duplicates("text").sample(frac=1, random_state=0)
    options.out.mkdir(parents=True, exist_ok=True)
    tweets[: len(tweets) // 2].to_csv(options.out / "train.csv", index=False)
    tweets[len(tweets) // 2 :].to_csv(options.out / "test.csv", index=False)
    training, test = (load_examples(options.out / name) for name in ("train.csv", "test.csv"))
    recipe, folder = Recipe(options.base_model), options.out / "model"
    model = load_classifier(folder) if folder.exists() else train(training, recipe, out=folder)

    guide, verifying = (test.take(np.arange(start, len(test), 2)) for start in (0, 1))
    disparity = report(model, guide, training, group_column="dialect", top=options.drop).disparity
    assert disparity
    found = disparity.differences[0]
    named = np.isin(training.rows, [cause.row for cause in found.causes])
    kinds = pd.DataFrame({"label": training.labels, "dialect": training.column("dialect")})
    print(f"The named rows:\n{kinds[named].value_counts().to_string()}\n")
    # The control drops as many rows of each label, so that a shift of the classes' shares explains nothing.
    at_random = pd.Series(named).groupby(training.labels).transform(np.random.default_rng(0).permutation)

    print(f"| dropped | false positives, {found.group} | others | difference | accuracy |")
    print(rates("none", model, verifying, found.group), flush=True)
    for name, dropped in (("the named rows", named), ("random rows", at_random.to_numpy(bool))):
        retrained = train(training.take(np.flatnonzero(~dropped)), recipe)
        print(rates(name, retrained, verifying, found.group), flush=True)


if __name__ == "__main__":
    main()
