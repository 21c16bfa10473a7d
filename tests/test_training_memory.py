"""A tensor that is kept from each step fragments the heap, by gigabytes in an epoch."""

import gc

import pytest
import torch

from humor_audit import Recipe, load_examples
from humor_audit.models.loading import new_classifier
from humor_audit.models.training import Callback, MapRecorder, fit
from humor_audit.repair.verification import _Curve


class EnoughStepsError(Exception):
    pass


class TensorCensus(Callback):
    def __init__(self):
        self.steps, self.counts = 0, []

    def after_step(self, step):
        self.steps += 1
        if self.steps % 5 == 0:
            gc.collect()
            self.counts.append(sum(type(own) is torch.Tensor for own in gc.get_objects()))
        if len(self.counts) == 2:
            raise EnoughStepsError


def test_the_live_tensors_do_not_grow_within_an_epoch(classifier, train_file):
    rows, census = load_examples(train_file), TensorCensus()
    model = new_classifier(Recipe(classifier.base_model, batch_size=2), classifier.classes, "cpu")
    with pytest.raises(EnoughStepsError):
        fit(model, rows, callbacks=[MapRecorder(rows), _Curve(verifier=None), census])
    assert census.counts[0] == census.counts[1]
