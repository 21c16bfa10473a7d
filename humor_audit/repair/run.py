"""A repair from start to end: plan it, verify it by retraining, and write what it made."""

import shutil
import tempfile
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from humor_audit import processes
from humor_audit.audit.run import audited_class
from humor_audit.bias.gap import pair_probabilities
from humor_audit.bias.pairs import Swapper
from humor_audit.data.columns import Columns
from humor_audit.data.examples import load_examples, load_held_out
from humor_audit.data.writing import suffix_of, write_table
from humor_audit.errors import InputError
from humor_audit.models.classifier import Classifier
from humor_audit.models.loading import load_classifier, write_classifier
from humor_audit.models.training import draw_shots
from humor_audit.repair.edit_file import read_edits, write_edits
from humor_audit.repair.edits import PAIRED, table_changes
from humor_audit.repair.job import Job, halves, recipe_of
from humor_audit.repair.pairing import from_edits
from humor_audit.repair.plan import Repair
from humor_audit.repair.results import RepairReport, RepairSubject
from humor_audit.repair.strategies import DEFAULT_STRATEGY, find_strategy, with_settings
from humor_audit.repair.verdict import judge
from humor_audit.repair.verification import Verifier
from humor_audit.storage import PathLike, check_output_file, check_output_folder, written_atomically

EDITS_FILE = "edits.csv"


@dataclass(frozen=True, eq=False)
class Proposal:
    """A repair that is planned and not yet verified."""

    strategy: str
    repair: Repair
    verifier: Verifier
    guide_seed: int | None
    notes: tuple[str, ...]

    def save_edits(self, path: PathLike) -> None:
        write_edits(self.repair.edits, self.verifier.job.train, path, self.guide_seed)

    def verify(self) -> tuple[RepairReport, Classifier]:
        """Retrain. Returns the report, and the repaired model of the first seed."""
        found, model = self.verifier.verify(self.repair)
        job, challenge = self.verifier.job, self.verifier.challenge
        assert job.recipe.epochs and job.recipe.lr
        subject = RepairSubject(
            model=job.classifier.name,
            train=job.train.table.name,
            test=self.verifier.test.table.name,
            challenge=challenge.table.name if challenge else None,
            positive_class=job.classifier.classes[job.positive],
            base_model=job.recipe.base_model,
            epochs=job.recipe.epochs,
            lr=job.recipe.lr,
            strategy=self.strategy,
            aim=self.repair.aim,
            train_rows=len(job.train),
            edits=dict(Counter(edit.action for edit in self.repair.edits)),
            target=job.swapper.target.name,
        )
        verdict, checks = judge(found, self.repair.aim)
        report = RepairReport(
            verdict=verdict, checks=checks, subject=subject, verification=found, notes=self.notes
        )
        return report, model


def propose(
    model: PathLike | Classifier,
    train: Any,
    test: Any,
    *,
    strategy: str | None = None,
    edits: PathLike | None = None,
    challenge: Any = None,
    base_model: str | None = None,
    columns: Columns | None = None,
    swapper: Swapper | None = None,
    epochs: int | None = None,
    lr: float | None = None,
    seed: int = 0,
    seeds: int = 3,
    method: str | None = None,
    device: str | None = None,
    cache_dir: PathLike | None = None,
    **settings: Any,
) -> Proposal:
    """Plan a repair by `strategy`, with that strategy's `settings`, or read one from a file of `edits`.

    `train`, `test` and `challenge` are anything that `load_examples` reads. Each side of the comparison is
    retrained with `seeds` seeds, counted from `seed`.
    """
    if seeds < 1:
        raise InputError(f"--seeds must be at least 1, not {seeds}.")
    swapper = swapper or Swapper()
    training, held_out = load_examples(train, columns), load_held_out(test, columns)
    challenging = None if challenge is None else load_held_out(challenge, columns)
    classifier = load_classifier(model, base_model=base_model, device=device)
    training = draw_shots(training, classifier.recipe)
    training.targets(classifier.classes)  # Refuses labels that do not match, before any long work.
    recipe, notes = recipe_of(classifier, len(training), epochs, lr)

    if edits is None:
        name = strategy or DEFAULT_STRATEGY
        plan = find_strategy(name).planner(settings, name)
        guide_seed = seed if find_strategy(name).guided else None
    else:
        name, (listed, guide_seed) = "edits", read_edits(edits, training)
        plan = with_settings(from_edits, {"edits": listed, "weight": settings.pop("weight", None)}, "--edits")
        if strategy or any(value is not None for value in settings.values()):
            notes += (f"The repair is what {edits} lists, so options that choose rows had no part in it.",)
    guide, verifying = (held_out.take([]), held_out)
    if guide_seed is not None:
        guide, verifying = halves(held_out, swapper, guide_seed)

    positive = audited_class(classifier, *pair_probabilities(classifier, swapper.pairs(held_out)))
    all_seeds = tuple(range(seed, seed + seeds))
    job = Job(classifier, training, guide, swapper, positive, recipe, all_seeds, method, cache_dir)
    verifier = Verifier(job, verifying, challenging)
    repair = plan(job)
    if edits is not None and strategy and find_strategy(strategy).needs_challenge:
        repair = replace(repair, aim="challenge")
    if repair.probe and repair.probe.check:
        repair.probe.check(verifying)
    return Proposal(name, repair, verifier, guide_seed, (*notes, *repair.notes, *_caveats(verifier, repair)))


def _caveats(verifier: Verifier, repair: Repair) -> list[str]:
    job, trained = verifier.job, set(verifier.job.train.texts)
    seen = sum(text in trained for text in verifier.test.texts)
    actions = {edit.action for edit in repair.edits}
    caveats = {
        f"Verifying rows that are also training rows, and so prove less: {seen:,}.": seen,
        "With one seed, the intervals leave out the noise of retraining.": len(job.seeds) == 1,
        "The edited file holds the paired copies as plain rows. Training on it elsewhere is data "
        "augmentation, which is not the repair that is verified here.": actions & set(PAIRED),
        "Tied words give no gap by construction. Words that no edit swaps, and other cues such as names, "
        "are not tied.": "tie" in actions,
        "Rows that are not trained on stay in the edited file as they are.": job.train.left_out,
    }
    return [caveat for caveat, applies in caveats.items() if applies]


def debias(
    model: PathLike | Classifier,
    train: Any,
    test: Any,
    *,
    out: PathLike,
    edits: PathLike | None = None,
    **options: Any,
) -> RepairReport:
    """Repair a model and verify the repair. The options are those of `propose`.

    `out` gets `model/`, the edited training file as `train` with the input's suffix, `edits.csv` and
    `report.json`, whether the repair helped or not.
    """
    folder = Path(out)
    check_out(folder, edits)
    proposal = propose(model, train, test, edits=edits, **options)
    if processes.rank() != 0:
        return proposal.verify()[0]
    training = proposal.verifier.job.train
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as drafts:
        # A fault in the table shows before the retraining, and a kill during that leaves `out` as it was.
        edited = Path(scratch) / f"train{suffix_of(training.table)}"
        write_table(training.table, table_changes(training, proposal.repair.edits), edited)
        report, repaired = proposal.verify()

        def draft(name: str) -> Path:
            return drafts.enter_context(written_atomically(folder / name))

        if (folder / "report.json").exists():
            raise InputError(f"Another run has finished in {folder} meanwhile. Give each its own --out.")
        report.save(draft("report.json"))  # The first draft is moved last, so a report means a whole folder.
        write_classifier(repaired, draft("model"))
        shutil.copyfile(edited, draft(edited.name))
        if not (folder / EDITS_FILE).exists():
            proposal.save_edits(draft(EDITS_FILE))
    return report


def check_out(folder: Path, edits: PathLike | None) -> None:
    """The folder is new or empty, or is that of a dry run whose edits are now being applied."""
    own = folder / EDITS_FILE
    if not (edits and own.is_file() and Path(edits).is_file() and own.samefile(edits)):
        check_output_folder(folder)
    elif taken := [path for pattern in ("model", "report.json", "train.*") for path in folder.glob(pattern)]:
        raise InputError(f"{taken[0]} already exists. Name a new folder with --out.")
    else:
        check_output_file(folder / "report.json", ())
