"""A whole audit in one call: train a small model on the bundled sample, which has a planted bias."""

import shutil
from importlib.resources import files

from humor_audit.data.examples import Examples, load_examples
from humor_audit.models.classifier import Classifier
from humor_audit.models.loading import write_classifier
from humor_audit.models.recipe import Recipe
from humor_audit.models.training import train
from humor_audit.storage import PathLike, written_atomically

DEMO_BASE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def sample(split: str) -> Examples:
    """The model-written sample's `train` or `test` rows."""
    return load_examples(str(files("humor_audit.data") / "sample" / f"{split}.csv"))


def demo_classifier(seed: int = 0, device: str | None = None) -> Classifier:
    classifier = train(sample("train"), Recipe(DEMO_BASE_MODEL, epochs=4, seed=seed), device=device)
    classifier.name = f"{DEMO_BASE_MODEL}, fine-tuned on the sample"
    return classifier


def save_demo(classifier: Classifier, folder: PathLike) -> None:
    """`model/`, `train.csv` and `test.csv`: what the manual's examples work on."""
    with written_atomically(folder) as draft:
        write_classifier(classifier, draft / "model")
        for split in ("train", "test"):
            shutil.copyfile(sample(split).table.name, draft / f"{split}.csv")


def planted_rows() -> set[int]:
    """The training rows that were mislabelled on purpose. The audit never sees this column."""
    examples = sample("train")
    return {
        int(row) for row, mark in zip(examples.rows, examples.column("planted"), strict=True) if mark == "1"
    }
