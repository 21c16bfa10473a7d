"""LIT generators: the influential training rows, and the gender swap."""

from typing import Any

from lit_nlp.api import components, types
from lit_nlp.lib.utils import make_modified_input

from humor_audit.audit.explain_rows import rows_for_and_against, widening, with_words
from humor_audit.errors import InputError
from humor_audit.influence.measurement import Measurement
from lit_plugin.dataset import Example, text_fields, text_of
from lit_plugin.model import MODEL_LOCK, LitModel, find_model, own_model


def _settings(generator: components.Generator, config: Example | None) -> dict[str, Any]:
    """The request's settings, checked against the generator's menus, with defaults for the others."""
    settings = {}
    for name, field in generator.config_spec().items():
        choices = getattr(field, "vocab", None)
        settings[name] = (config or {}).get(name, choices[0] if choices else field.default)
        if choices and settings[name] not in choices:
            raise InputError(f"{name} is one of {', '.join(choices)}, not {settings[name]!r}.")
    return settings


class InfluentialRows(components.Generator):
    def description(self) -> str:
        return ""  # LIT would repeat it above the menus, where the rows need the room.

    def is_compatible(self, model: Any, dataset: Any) -> bool:
        found = find_model(model)
        return found is not None and found.tracer is not None

    def meta_spec(self) -> types.Spec:
        return {"rows": types.InfluentialExamples()}

    def config_spec(self) -> types.Spec:
        return {
            "Explain": types.CategoryLabel(vocab=["prediction", "gold label", "gender gap"], required=False),
            "Rows": types.CategoryLabel(vocab=["for", "against"], required=False),
            "Count": types.CategoryLabel(vocab=["10", "5", "20", "50"], required=False),
            "Key words": types.Boolean(default=False, required=False),
        }

    def generate(
        self, example: Example, model: Any, dataset: Any, config: Example | None = None
    ) -> list[dict[str, Any]]:
        own, settings = own_model(model), _settings(self, config)
        tracer = own.tracer
        if tracer is None:
            raise InputError("This model came without training rows. Give LitModel a Tracer.")
        with MODEL_LOCK:
            measurement = _measurement(own, example, settings["Explain"])
            supporting, opposing = rows_for_and_against(tracer, measurement, int(settings["Count"]))
            rows = supporting if settings["Rows"] == "for" else opposing
            worded = with_words(tracer, measurement, rows) if settings["Key words"] else ()
        found = []
        for at, row in enumerate(rows):
            text = tracer.examples.texts[tracer.examples.positions[row.row]]
            cells = {"rank": at + 1, "z": row.z, **text_fields(text), "label": row.label}
            if tracer.examples.offense is not None:
                cells["offense"] = row.offense
            if worded:
                cells["key words"] = ", ".join(worded[at].key_words)
            found.append(cells | {"train row": row.row})
        return found


def _measurement(model: LitModel, example: Example, subject: str) -> Measurement:
    text, label = text_of(example), example.get("label")
    if subject == "gender gap":
        return widening(model.classifier, text, model.swapper)
    if subject == "prediction":
        return Measurement([text], [model.predicted_class(example)])
    if label not in model.classes:
        raise InputError("This example has no gold label. Give it one, or explain the prediction.")
    return Measurement([text], [model.classes.index(label)])


class GenderSwap(components.Generator):
    """Rewrites the selected texts."""

    def is_compatible(self, model: Any, dataset: Any) -> bool:
        return find_model(model) is not None

    def config_spec(self) -> types.Spec:
        return {"To": types.CategoryLabel(vocab=["opposite", "feminine", "masculine"], required=False)}

    def generate(
        self, example: Example, model: Any, dataset: Any, config: Example | None = None
    ) -> list[Example]:
        own, to, text = own_model(model), _settings(self, config)["To"], text_of(example)
        swapped = own.swapper.swap(text, "both" if to == "opposite" else to)
        if swapped == text or own.pair(example) is None:
            return []
        changes = text_fields(swapped) | (
            {"gender": own.swapper.group(swapped)} if "gender" in example else {}
        )
        # A plain copy would keep its parent's id, and LIT's cache would give it the parent's prediction.
        return [make_modified_input(example, changes, "Gender swap")]
