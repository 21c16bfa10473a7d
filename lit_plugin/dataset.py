"""A table of labelled texts as a LIT dataset."""

import math
from collections.abc import Mapping
from typing import Any

from lit_nlp.api import dataset as lit_dataset
from lit_nlp.api import types

from humor_audit.audit.explain import checked_text
from humor_audit.bias.pairs import Swapper
from humor_audit.data.columns import Columns
from humor_audit.data.examples import Text, from_segments, load_examples, segments
from humor_audit.data.labels import order_classes
from humor_audit.models.data_map import MEASURES, REGIONS, DataMap

Example = Mapping[str, Any]
TEXT_FIELDS = ("text", "pair")


def text_of(example: Example) -> Text:
    return checked_text(from_segments(example[field] or "" for field in TEXT_FIELDS if field in example))


def text_fields(text: Text) -> dict[str, str]:
    return dict(zip(TEXT_FIELDS, segments(text), strict=False))


class LitDataset(lit_dataset.Dataset):
    """Anything that `load_examples` reads. `gender` says whom a text names, for slicing."""

    def __init__(
        self,
        source: Any,
        columns: Columns | None = None,
        swapper: Swapper | None = None,
        data_map: DataMap | None = None,
    ) -> None:
        self.rows = rows = load_examples(source, columns, split="test")
        swapper = swapper or Swapper()
        spec = {
            **{field: types.TextSegment() for field in text_fields(rows.texts[0])},
            "label": types.CategoryLabel(vocab=list(order_classes(rows.labels))),
            "gender": types.CategoryLabel(vocab=["feminine", "masculine", "both", "neither"], required=False),
            # Without its row number, LIT would take a repeated row for the first.
            "row": types.StringLitType(required=False),
        }
        examples: list[dict[str, Any]] = [
            {**text_fields(text), "label": label, "gender": swapper.group(text), "row": str(row)}
            for text, label, row in zip(rows.texts, rows.labels, rows.rows, strict=True)
        ]
        if rows.offense is not None:
            spec["offense"] = types.Scalar(required=False)
            for example, rating in zip(examples, rows.offense.tolist(), strict=True):
                example["offense"] = None if math.isnan(rating) else rating
        if data_map:
            spec |= {name: types.Scalar(required=False) for name in MEASURES}
            spec["region"] = types.CategoryLabel(vocab=list(REGIONS), required=False)
            for at, (example, region) in enumerate(zip(examples, data_map.regions, strict=True)):
                example |= {name: float(getattr(data_map, name)[at]) for name in MEASURES} | {
                    "region": region
                }
        super().__init__(spec, examples, f"{len(rows):,} rows of {rows.table.name}")
