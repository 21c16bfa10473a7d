"""The repair strategies by name. This module imports nothing heavy, so that --help can list them.

A strategy is one function, `plan(job: Job, *, its own settings) -> Repair`, and one line below.
"""

import inspect
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from humor_audit.errors import InputError

if TYPE_CHECKING:
    from humor_audit.repair.job import Job
    from humor_audit.repair.plan import Repair


@dataclass(frozen=True)
class Strategy:
    function: str
    """`module:name` inside this package."""
    summary: str
    guided: bool = False
    """Whether it reads test rows. It then gets half of them, and only the other half verifies it."""
    needs_challenge: bool = False
    """Whether it repairs a shortcut, which only a challenge set can verify."""

    def planner(self, settings: Mapping[str, Any], name: str) -> Callable[["Job"], "Repair"]:
        return with_settings(
            pkgutil.resolve_name(f"{__package__}.{self.function}"), settings, f"--strategy {name}"
        )


DEFAULT_STRATEGY = "tying"
STRATEGIES = {
    "tying": Strategy("pairing:tie_words", "swapped words share an embedding, plus logit pairing"),
    "pairing": Strategy("pairing:pair_logits", "a row and its swapped copy must get the same logits"),
    "guided": Strategy("guided:guided_rows", "edit the fewest rows that bring the signed gap to zero", True),
    "thesis": Strategy("choosing:thesis_rows", "edit the most influential rows with offense above 1", True),
    "random": Strategy("choosing:random_rows", "edit random rows"),
    "all": Strategy("choosing:all_rows", "add a swapped copy of every row that has one"),
    "aflite": Strategy("aflite:filter_easy_rows", "drop the rows that are too easy", needs_challenge=True),
    "cartography": Strategy("cartography:keep_region", "keep a region of the data map", needs_challenge=True),
    "product-of-experts": Strategy(
        "experts:product_of_experts", "learn only what a bias-only model misses", needs_challenge=True
    ),
    "adversarial": Strategy("adversary:hide_attribute", "hide an attribute from the representation"),
}


def find_strategy(name: str) -> Strategy:
    if name not in STRATEGIES:
        raise InputError(f"There is no strategy {name!r}. Choose one of {', '.join(STRATEGIES)}.")
    return STRATEGIES[name]


def with_settings(
    plan: Callable[..., "Repair"], settings: Mapping[str, Any], owner: str
) -> Callable[["Job"], "Repair"]:
    """`plan` with the settings that are not None. One that it does not take is refused, never ignored."""
    given = {name: value for name, value in settings.items() if value is not None}
    if unknown := sorted(set(given) - set(inspect.signature(plan).parameters)):
        raise InputError(f"--{unknown[0].replace('_', '-')} does not apply to {owner}. Leave it out.")
    return partial(plan, **given)
