"""humor-audit and its peers, each as a function from a loaded model to [test rows, training rows] scores.

The peers get length-sorted batches, bfloat16 where the CPU has it, and the best settings that are known.
"""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader

from humor_audit.data.examples import Examples, Floats
from humor_audit.influence.measurement import Measurement, log_odds
from humor_audit.influence.methods import RowScorer
from humor_audit.models.classifier import Classifier
from humor_audit.models.hardware import has_bfloat16

BATCH = 16


@dataclass(frozen=True)
class Case:
    classifier: Classifier
    train: Examples
    test: Examples

    def encoded(self, examples: Examples) -> tuple[list[Any], Any]:
        return self.classifier.encode(examples.texts), examples.targets(self.classifier.classes)

    def sorted_rows(self, examples: Examples) -> tuple[list[Any], Any]:
        """Rows with their labels from short to long, and the order that undoes that."""
        rows, targets = self.encoded(examples)
        order = np.argsort([len(row["input_ids"]) for row in rows], kind="stable")
        return [rows[at] | {"labels": np.array(targets[at])} for at in order], np.argsort(order)

    def forward(self, model: nn.Module, batch: dict[str, Tensor]) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16(self.classifier.device)):
            return model(input_ids=batch["input_ids"], attention_mask=batch["attention_mask"]).logits.float()

    def encoder_layers(self) -> list[str]:
        modules = self.classifier.network.named_modules()
        return [name for name, module in modules if isinstance(module, nn.Linear) and ".layer." in name]


def ours(case: Case, method: str = "midpoint", exact: bool = False) -> Floats:
    with tempfile.TemporaryDirectory() as cache:
        attribution = RowScorer(
            case.classifier,
            *case.encoded(case.train),
            method=method,
            base_model=case.classifier.base_model,
            cache=Path(cache),
            exact=exact,
        )
        return attribution.scores(Measurement(*case.encoded(case.test)))


def logra(case: Case) -> Floats:
    from dattri.algorithm.logra import LoGraAttributor
    from dattri.task import AttributionTask

    def loss(model: nn.Module, batch: dict[str, Tensor], device: str) -> Tensor:
        return nn.functional.cross_entropy(case.forward(model, batch), batch["labels"], reduction="sum")

    network = case.classifier.network
    (train, train_order), (test, test_order) = case.sorted_rows(case.train), case.sorted_rows(case.test)
    loaders = [DataLoader(rows, BATCH, collate_fn=case.classifier.collate) for rows in (train, test)]
    with tempfile.TemporaryDirectory() as cache:
        task = AttributionTask(loss, network, network.state_dict())
        attributor = LoGraAttributor(task, case.encoder_layers(), damping=1, proj_dim=1024, cache_dir=cache)
        attributor.cache(loaders[0])
        return attributor.attribute(*loaders).detach().T.numpy()[np.ix_(test_order, train_order)]


def ekfac(case: Case) -> Floats:
    from kronfluence.analyzer import Analyzer, prepare_model
    from kronfluence.arguments import FactorArguments, ScoreArguments
    from kronfluence.task import Task
    from kronfluence.utils.dataset import DataLoaderKwargs

    class Classification(Task):
        def compute_train_loss(self, batch: Any, model: nn.Module, sample: bool = False) -> Tensor:
            logits = case.forward(model, batch)
            labels = torch.multinomial(logits.detach().softmax(1), 1)[:, 0] if sample else batch["labels"]
            return nn.functional.cross_entropy(logits, labels, reduction="sum")

        def compute_measurement(self, batch: Any, model: nn.Module) -> Tensor:
            return -log_odds(case.forward(model, batch), batch["labels"]).sum()

        def get_influence_tracked_modules(self) -> list[str]:
            return layers

        def get_attention_mask(self, batch: Any) -> Tensor:
            return batch["attention_mask"]

    layers, task = case.encoder_layers(), Classification()
    (train, train_order), (test, test_order) = case.sorted_rows(case.train), case.sorted_rows(case.test)
    with tempfile.TemporaryDirectory() as cache:
        model = prepare_model(case.classifier.network, task)
        analyzer = Analyzer("peer", model, task, cpu=True, output_dir=cache, disable_tqdm=True)
        analyzer.set_dataloader_kwargs(DataLoaderKwargs(collate_fn=case.classifier.collate))
        analyzer.fit_all_factors("f", train, BATCH, factor_args=FactorArguments(strategy="ekfac"))
        analyzer.compute_pairwise_scores(
            "s",
            "f",
            test,
            train,
            per_device_query_batch_size=BATCH,
            per_device_train_batch_size=4 * BATCH,
            score_args=ScoreArguments(damping_factor=None, query_gradient_accumulation_steps=8),
        )
        return analyzer.load_pairwise_scores("s")["all_modules"].numpy()[np.ix_(test_order, train_order)]


def tracin(case: Case) -> Floats:
    from captum.influence import TracInCPFast

    class Logits(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.network = case.classifier.network

        def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
            return case.forward(self.network, {"input_ids": ids, "attention_mask": mask})

    def collate(rows: list[Any]) -> tuple[Tensor, ...]:
        batch = case.classifier.collate(rows)
        return batch["input_ids"], batch["attention_mask"], batch["labels"]

    model = Logits()
    (train, train_order), (test, test_order) = case.sorted_rows(case.train), case.sorted_rows(case.test)
    # It runs the test rows again for each training batch, so those are large.
    peer = TracInCPFast(
        model,
        model.network.classifier,
        DataLoader(train, 512, collate_fn=collate),
        ["loaded"],
        checkpoints_load_func=lambda *_: 1.0,
        loss_fn=nn.CrossEntropyLoss(reduction="sum"),
    )
    return peer.influence(collate(test)).detach().numpy()[np.ix_(test_order, train_order)]


def tfidf(case: Case) -> Floats:
    """Ridge regression on word overlap, with no model at all."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    words = TfidfVectorizer(sublinear_tf=True, token_pattern=r"\w+|[^\w\s]")
    train, test = words.fit_transform(case.train.texts), words.transform(case.test.texts)
    similar = np.linalg.solve(
        (train @ train.T).toarray() + 3 * np.eye(len(case.train)), (train @ test.T).toarray()
    )
    return similar.T * np.where(np.equal.outer(case.test.labels, case.train.labels), 1, -1)


CONTENDERS = {
    "midpoint": ours,
    "midpoint-float32": lambda case: ours(case, exact=True),
    "final": lambda case: ours(case, "final"),
    "dattri": logra,
    "kronfluence": ekfac,
    "captum": tracin,
    "tfidf": tfidf,
}
