"""Open a trained classifier, start a new one from a base model, and save one."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
import transformers

from humor_audit.errors import InputError, first_line
from humor_audit.models.adapters import load_merged
from humor_audit.models.ancestry import base_in_model_card
from humor_audit.models.checkpoints import adapter_base, load_network, load_tokenizer, quietly, side_file
from humor_audit.models.classifier import Classifier, HeadClassifier
from humor_audit.models.data_map import DataMap
from humor_audit.models.hardware import choose_device
from humor_audit.models.prompting import PromptClassifier
from humor_audit.models.recipe import RECIPE_FILE, Recipe
from humor_audit.storage import PathLike, check_replaceable_folder, written_atomically


def load_classifier(
    model: PathLike | Classifier,
    *,
    base_model: str | None = None,
    labels: Sequence[str] | None = None,
    positive_label: str | None = None,
    device: str | None = None,
) -> Classifier:
    """Open a model folder, Hub id or LoRA adapter for auditing.

    Args:
        base_model: The model that it was fine-tuned from, if its recipe, adapter or card does not say.
        labels: The data's label for each of the model's classes, in the model's order.
        positive_label: The class to audit; for a multi-label head, the one label to read.
    """
    if isinstance(model, Classifier):
        if base_model or labels or positive_label or device:
            raise InputError("This model is loaded already. Give its options to load_classifier instead.")
        return model
    name, target = str(model), choose_device(device)
    recipe_file = side_file(name, RECIPE_FILE)
    recipe = Recipe.load(recipe_file) if recipe_file else None
    adapted = adapter_base(name)
    if adapted is not None:
        base_model = base_model or adapted
        network, missing = load_merged(name, base_model)
    else:
        network, missing = load_network(_network_kind(recipe), name)
    if missing:
        raise InputError(
            f"{name} lacks the weights {', '.join(sorted(missing)[:4])}, so its answers would be random. "
            "Audit a trained classifier that was saved with its head, or make one with `humor-audit train`."
        )
    tokenizer = load_tokenizer(network, name, *([str(base_model)] if adapted is not None else []))
    classes = [str(label) for _, label in sorted(network.config.id2label.items())]
    if recipe and recipe.method == "prompt":
        classifier: Classifier = PromptClassifier(network, tokenizer, classes, name, recipe)
    else:
        classifier = HeadClassifier(network, tokenizer, classes, name)
        positive_label = _read_as_sigmoid(classifier, positive_label)
    if labels:
        if len(labels) != len(classifier.classes) or len(set(labels)) != len(labels):
            raise InputError(
                f"--labels needs one different name for each of {', '.join(classifier.classes)}."
            )
        classifier.classes = tuple(labels)
    classifier.recipe = recipe
    classifier.base_model = base_model or (recipe.base_model if recipe else base_in_model_card(name))
    if positive_label is not None:
        classifier.positive_label = classifier.classes[classifier.class_index(positive_label)]
    return classifier.to(target).eval()


def _read_as_sigmoid(classifier: HeadClassifier, positive_label: str | None) -> str | None:
    """Give a one-logit or multi-label head two classes. Returns the positive label that is still to find."""
    if len(classifier.classes) == 1:
        classifier.output = 0
    elif classifier.network.config.problem_type == "multi_label_classification":
        if positive_label is None:
            raise InputError(
                f"{classifier.name} has a multi-label head. Choose one of {', '.join(classifier.classes)} "
                "with --positive-label."
            )
        classifier.output, positive_label = classifier.class_index(positive_label), None
    else:
        return positive_label
    label = classifier.classes[classifier.output]
    classifier.classes = ("0", "1") if label.startswith("LABEL_") else (f"not {label}", label)
    return positive_label


def _network_kind(recipe: Recipe | None) -> type:
    return (
        transformers.AutoModelForMaskedLM
        if recipe and recipe.method == "prompt"
        else transformers.AutoModelForSequenceClassification
    )


def new_classifier(recipe: Recipe, classes: Sequence[str], device: str | None = None) -> Classifier:
    """The recipe's base model, ready to be trained. The seed decides how a new head starts."""
    name, target = recipe.base_model, choose_device(device)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(recipe.seed)
        network, missing = load_network(
            _network_kind(recipe),
            name,
            id2label=dict(enumerate(classes)),
            label2id={label: index for index, label in enumerate(classes)},
            problem_type="single_label_classification",
            ignore_mismatched_sizes=True,
            # On a CPU the fused attention has a slow backward pass in bfloat16 and none with dropout.
            attn_implementation="eager" if target.type == "cpu" else None,
        )
    tokenizer = load_tokenizer(network, name)
    if recipe.method == "finetune":
        classifier: Classifier = HeadClassifier(network, tokenizer, classes, name)
    elif missing:
        raise InputError(f"{name} has no masked-word head, so it cannot be prompted. Use --method finetune.")
    else:
        classifier = PromptClassifier(network, tokenizer, classes, name, recipe)
    # A relative path would lose its meaning once the model is opened from another directory.
    classifier.base_model = str(Path(name).resolve()) if Path(name).is_dir() else name
    classifier.recipe = replace(recipe, base_model=classifier.base_model)
    return classifier.to(target).eval()


def write_classifier(classifier: Classifier, folder: Path) -> None:
    """Write an ordinary Hugging Face folder, plus the recipe."""
    try:
        with quietly():
            classifier.network.save_pretrained(folder)
            classifier.tokenizer.save_pretrained(folder)
    except Exception as error:  # safetensors and tokenizers report a full disk as errors of their own.
        raise OSError(first_line(error)) from error
    if classifier.recipe:
        classifier.recipe.save(folder)


def save_classifier(classifier: Classifier, folder: PathLike, data_map: DataMap | None = None) -> None:
    check_replaceable_folder(folder)
    with written_atomically(folder) as draft:
        write_classifier(classifier, draft)
        if data_map:
            data_map.save(draft)
