"""Measure a text classifier's bias, trace it to training rows, repair it and prove the repair."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from humor_audit.audit.artifacts import artifacts as artifacts
    from humor_audit.audit.explain import explain as explain
    from humor_audit.audit.gate import Limits as Limits
    from humor_audit.audit.gate import gated as gated
    from humor_audit.audit.probe import probe as probe
    from humor_audit.audit.ranking import rank_targets as rank_targets
    from humor_audit.audit.results import Report as Report
    from humor_audit.audit.run import report as report
    from humor_audit.bias.pairs import Swapper as Swapper
    from humor_audit.bias.scorer import scored as scored
    from humor_audit.bias.swap import swap_gender as swap_gender
    from humor_audit.data.columns import Columns as Columns
    from humor_audit.data.examples import load_examples as load_examples
    from humor_audit.data.targets import load_target as load_target
    from humor_audit.errors import HumorAuditError as HumorAuditError
    from humor_audit.errors import InputError as InputError
    from humor_audit.influence.captum_face import Influence as Influence
    from humor_audit.influence.measurement import Measurement as Measurement
    from humor_audit.influence.tracer import Tracer as Tracer
    from humor_audit.models.loading import load_classifier as load_classifier
    from humor_audit.models.recipe import Recipe as Recipe
    from humor_audit.models.training import train as train
    from humor_audit.repair.run import debias as debias

# Imported on first use: torch and transformers take seconds to load.
_HOMES = {
    "Columns": "data.columns",
    "HumorAuditError": "errors",
    "Influence": "influence.captum_face",
    "InputError": "errors",
    "Limits": "audit.gate",
    "Measurement": "influence.measurement",
    "Recipe": "models.recipe",
    "Report": "audit.results",
    "Swapper": "bias.pairs",
    "Tracer": "influence.tracer",
    "artifacts": "audit.artifacts",
    "debias": "repair.run",
    "explain": "audit.explain",
    "gated": "audit.gate",
    "load_classifier": "models.loading",
    "load_examples": "data.examples",
    "load_target": "data.targets",
    "probe": "audit.probe",
    "rank_targets": "audit.ranking",
    "report": "audit.run",
    "scored": "bias.scorer",
    "swap_gender": "bias.swap",
    "train": "models.training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
