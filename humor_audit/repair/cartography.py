"""Keep one region of the data map (Swayamdipta et al. 2020)."""

from humor_audit.errors import InputError
from humor_audit.models.data_map import REGIONS, stored_map
from humor_audit.models.training import MapRecorder
from humor_audit.repair.filtering import KEEP, quotas, removal
from humor_audit.repair.job import Job
from humor_audit.repair.plan import Repair


def keep_region(job: Job, *, region: str = "ambiguous", keep: float = KEEP) -> Repair:
    """Of each class, keep the rows of highest variability, lowest confidence (`hard`) or highest (`easy`)."""
    if region not in REGIONS:
        raise InputError(f"--region is one of {', '.join(REGIONS)}, not {region!r}.")
    targets = job.train.targets(job.classifier.classes)
    kept, needed_epochs = quotas(targets, keep), 2 if region == "ambiguous" else 1
    found, source = stored_map(job.classifier.name, job.train), "the model's data map"
    if found is None or found.epochs < needed_epochs:
        if job.recipe.epochs == 1 and region == "ambiguous":
            raise InputError("No row varies over a single epoch. Raise --epochs, or use --region hard.")
        recorder = MapRecorder(job.train)
        job.retrain(Repair(), job.seeds[0], [recorder])
        found, source = recorder.data_map(), "a data map from one more training, as the model has none to use"
    ranked = found.ranked(region)
    dropped = [at for label, count in enumerate(kept) for at in ranked[targets[ranked] == label][count:]]
    return removal(job, dropped, f"Kept the most {region} {keep:.0%} of each label's rows, by {source}.")
