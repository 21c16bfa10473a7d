"""LoRA adapters, merged into their base so that the rest of the library sees an ordinary network."""

from typing import Any

import transformers

from humor_audit.errors import InputError
from humor_audit.models.checkpoints import load_network, reading, side_file


def load_merged(name: str, base: str) -> tuple[Any, set[str]]:
    """The merged network, and the names of the weights that neither the base nor the adapter gave it."""
    try:
        import peft
    except ImportError as error:
        raise InputError(f"{name} is an adapter, which needs peft. Install it: pip install peft") from error
    with reading(name):
        saved = peft.load_peft_weights(name, device="cpu")
    weights = {key.removeprefix("base_model.model."): value for key, value in saved.items()}
    # An adapter stores no config of its own, so only its head tells the number of classes.
    heads = [
        weights[key]
        for key in ("classifier.weight", "classifier.out_proj.weight", "score.weight")
        if key in weights
    ]
    options: dict[str, Any] = {"num_labels": len(heads[0])} if heads else {}
    if config := side_file(name, "config.json"):
        options = {"config": str(config.parent)}
    network, missing = load_network(
        transformers.AutoModelForSequenceClassification, base, ignore_mismatched_sizes=bool(heads), **options
    )
    if missing := missing - set(weights):
        return network, missing
    with reading(name):
        return peft.PeftModel.from_pretrained(network, name).merge_and_unload().requires_grad_(), missing
