"""LIT's application, filled with our models and components."""

import functools
import logging
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from lit_nlp.api.layout import DEFAULT_LAYOUTS
from lit_nlp.app import LitApp
from lit_nlp.components import gradient_maps, metrics, nearest_neighbors, pca, projection

from humor_audit.bias.pairs import Swapper
from humor_audit.data.columns import Columns
from humor_audit.data.examples import load_examples, load_held_out
from humor_audit.errors import HumorAuditError, InputError
from humor_audit.influence.measurement import Measurement
from humor_audit.influence.tracer import Tracer
from humor_audit.models.classifier import Classifier
from humor_audit.models.data_map import stored_map
from humor_audit.models.loading import load_classifier
from humor_audit.storage import PathLike
from lit_plugin.dataset import LitDataset
from lit_plugin.generators import GenderSwap, InfluentialRows
from lit_plugin.layout import LAYOUT
from lit_plugin.metrics import GapMetrics
from lit_plugin.model import MODEL_LOCK, LitModel
from lit_plugin.salience import word_salience

Model = PathLike | Classifier


class AuditApp(LitApp):
    """A WSGI application that loads and saves nothing, and keeps tracebacks in the server's log."""

    def __init__(self, models: Mapping[str, LitModel], dataset: LitDataset, seed: int = 0) -> None:
        tracers = [model.tracer for model in models.values() if model.tracer]
        self.model_names = list(models)
        self.notes = list(dict.fromkeys(note for tracer in tracers for note in tracer.notes))
        logging.getLogger("absl").setLevel(logging.ERROR)  # LIT warns of every text that it has not cached.
        super().__init__(
            models,
            {"test": dataset} | _mapped_training_rows(models),
            generators={"Gender swap": GenderSwap()} | ({"Influence": InfluentialRows()} if tracers else {}),
            interpreters={
                **word_salience(seed),
                "LIT: gradient norm": gradient_maps.GradientNorm(),
                "LIT: gradient x input": gradient_maps.GradientDotInput(),
                "LIT: Integrated Gradients": gradient_maps.IntegratedGradients(),
                "pca": projection.ProjectionManager(pca.PCAModel),
                "nearest neighbors": nearest_neighbors.NearestNeighbors(),
            },
            metrics={"gap": GapMetrics(seed), "quality": metrics.MulticlassMetrics()},
            layouts={"humor-audit": LAYOUT, **DEFAULT_LAYOUTS},
            default_layout="humor-audit",
            page_title="humor-audit",
            client_root=str(files("lit_nlp") / "client" / "build" / "default"),
            demo_mode=True,
            model_loaders={},
            dataset_loaders={},
        )
        for model in self._models.values():  # Now, under a progress bar, not while the page waits.
            model.predict(self._datasets["test"].examples)

    def make_handler(self, fn: Callable[..., Any]) -> Callable[..., Any]:
        handler = super().make_handler(fn)

        @functools.wraps(handler)
        def guarded(app: Any, request: Any, environ: Any) -> Any:
            try:
                # LIT's cache is not safe between threads, and its metrics warn of every one-class selection.
                with MODEL_LOCK, warnings.catch_warnings(action="ignore"):
                    return handler(app, request, environ)
            except HumorAuditError as error:
                message, status = str(error), 400
            except Exception:
                logging.getLogger(__name__).exception("%s failed.", request.path)
                message, status = "The request failed. The server's log says why.", 500
            # The page's status bar shows what comes before "Details:".
            return app.respond(request, f"{message}\n\nDetails: none.", "text/plain", status)

        return guarded


def _mapped_training_rows(models: Mapping[str, LitModel]) -> dict[str, LitDataset]:
    """A data set for each model that has a data map of its training rows."""
    return {
        "train" if len(models) == 1 else f"train-{name}": LitDataset(rows, None, model.swapper, found)
        for name, model in models.items()
        if model.tracer and (found := stored_map(model.classifier.name, rows := model.tracer.examples))
    }


def build_app(
    model: Model | list[Model],
    test: Any,
    train: Any = None,
    *,
    columns: Columns | None = None,
    swapper: Swapper | None = None,
    method: str | None = None,
    seed: int = 0,
    cache_dir: PathLike | None = None,
) -> AuditApp:
    """LIT for one model or a list of them. `train` is one table for all, or a list with one for each."""
    models = model if isinstance(model, list) else [model]
    tables = train if isinstance(train, list) else [] if train is None else [train]
    if len(tables) not in (0, 1, len(models)):
        raise InputError(f"Give --train once, or once for each of the {len(models)} models.")
    dataset = LitDataset(load_held_out(test, columns), swapper=swapper)
    training = [load_examples(table, columns) for table in tables]
    classifiers = list(map(load_classifier, models))
    sources: Sequence[Classifier | Tracer] = classifiers
    if training:
        sources = [
            Tracer(classifier, training[index % len(training)], method=method, cache_dir=cache_dir)
            for index, classifier in enumerate(classifiers)
        ]
    served = [LitModel(source, dataset, swapper) for source in sources]
    for tracer in (model.tracer for model in served if model.tracer):
        tracer.scores(Measurement(dataset.rows.texts[:1], [0]))  # The first query builds the index.
    return AuditApp(dict(zip(_short_names(classifiers), served, strict=True)), dataset, seed)


def _short_names(classifiers: Sequence[Classifier]) -> list[str]:
    """Distinct names that are safe in LIT's addresses, which it does not escape."""
    names = [
        re.sub(r"[^\w.-]+", "-", Path(model.name.split(",")[0]).name) or "model" for model in classifiers
    ]
    return [f"{name}-{number}" if names.count(name) > 1 else name for number, name in enumerate(names, 1)]
