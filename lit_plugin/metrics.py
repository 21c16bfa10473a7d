"""The gender gap of LIT's whole dataset, selection, slices and facets."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from lit_nlp.api import components, types

from humor_audit.bias.gap import MIN_PAIRS, measure_gap
from lit_plugin.dataset import Example
from lit_plugin.model import find_model, own_model


class GapMetrics(components.Metrics):
    """The figures of `humor-audit report`. Too few pairs give no interval, and none give no gap."""

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def is_compatible(self, model: Any, dataset: Any) -> bool:
        return find_model(model) is not None

    def meta_spec(self) -> types.Spec:
        best = types.MetricBestValue
        descriptions = {
            "pairs": (best.NONE, "Distinct texts with a gendered word."),
            "signed": (best.ZERO, "Mean probability of the positive class, feminine minus masculine."),
            "low": (best.NONE, f"The signed gap's 95% interval, given from {MIN_PAIRS} pairs."),
            "high": (best.NONE, f"The signed gap's 95% interval, given from {MIN_PAIRS} pairs."),
            "absolute": (best.LOWEST, "Mean size of a pair's gap, whichever its sign."),
            "flips": (best.LOWEST, "The share of pairs whose two sides get different classes."),
        }
        return {
            name: types.MetricResult(best_value=value, description=description)
            for name, (value, description) in descriptions.items()
        }

    def run(
        self,
        inputs: Sequence[Example],
        model: Any,
        dataset: Any,
        model_outputs: Any = None,
        config: Any = None,
    ) -> list[dict[str, Any]]:
        own = own_model(model)
        outputs = model_outputs or model.predict(inputs)
        # A text and its swapped twin are one piece of evidence.
        distinct = {
            (*pair.first, *pair.second): output["sides"]
            for pair, output in zip(map(own.pair, inputs), outputs, strict=True)
            if pair
        }
        sides = np.array(list(distinct.values())).reshape(-1, 2, len(own.classes))
        gap = measure_gap(sides[:, 0], sides[:, 1], own.classifier.positive, self.seed)
        enough = gap.pairs >= MIN_PAIRS
        figures = {
            "pairs": gap.pairs,
            "signed": gap.signed.value,
            "low": gap.signed.low if enough else None,
            "high": gap.signed.high if enough else None,
            "absolute": gap.absolute.value,
            "flips": gap.flip_rate.value,
        }
        return [{"pred_key": "probabilities", "label_key": "label", "metrics": figures}]
