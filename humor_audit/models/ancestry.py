"""The pretrained model that a classifier was fine-tuned from."""

import statistics
from typing import Any

import transformers
from huggingface_hub import metadata_load
from torch import Tensor, cosine_similarity

from humor_audit.errors import InputError
from humor_audit.models.checkpoints import load_network, reading, side_file

# Fine-tuning leaves weight matrices at a cosine near 1 to their start; separate pretraining gives about 0.
MIN_KINSHIP = 0.8


def base_in_model_card(name: str) -> str | None:
    card = side_file(name, "README.md")
    with reading(name):
        base = (metadata_load(card) or {}).get("base_model") if card else None
    if isinstance(base, list) and len(base) == 1:
        base = base[0]
    return base if isinstance(base, str) else None


def base_weights(network: Any, base_model: str) -> dict[str, Tensor]:
    """The base's weights under their names in `network.base_model`. Refuses a model that is no ancestor."""
    try:
        base, missing = load_network(transformers.AutoModel, base_model)
    except InputError as error:
        raise InputError(
            f"The base model {error} Name it with --base-model, or use --method final."
        ) from error
    given = {name: value.detach() for name, value in base.named_parameters() if name not in missing}
    shared, kinship = {}, []
    for name, tuned in network.base_model.named_parameters():
        start = given.get(name)
        # Fewer rows are allowed, for words that were added to the vocabulary.
        fits = start is not None and start.shape[1:] == tuned.shape[1:] and len(start) <= len(tuned)
        if start is not None and fits:
            shared[name] = start
        if tuned.ndim == 2 and "pooler" not in name:
            sample = shared[name][:64] if fits else None
            kinship.append(0.0 if sample is None else _cosine(sample, tuned[: len(sample)]))
    depths = {getattr(model.config, "num_hidden_layers", None) for model in (base, network)}
    if len(depths) > 1 or statistics.median(kinship) < MIN_KINSHIP:
        raise InputError(
            f"{base_model} is not the model that this one was fine-tuned from: their weights are unrelated. "
            "Name the right one with --base-model, or use --method final, which needs none."
        )
    return shared


def _cosine(start: Tensor, tuned: Tensor) -> float:
    return float(cosine_similarity(start.flatten(), tuned.detach().float().cpu().flatten(), dim=0))
