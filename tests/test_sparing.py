"""Training that skips unread tokens gives the weights of training that does not."""

from contextlib import nullcontext

import pytest
import torch
from checkpoints import save_checkpoint
from transformers import AutoModelForMaskedLM

from humor_audit import Recipe, load_examples
from humor_audit.models import training
from humor_audit.models.loading import new_classifier
from humor_audit.models.sparing import BLOCKS


class Gradients(training.Callback):
    def __init__(self, classifier):
        self.classifier = classifier

    def after_step(self, step):
        self.latest = torch.cat([own.grad.flatten() for own in self.classifier.parameters()])


@pytest.mark.parametrize("architecture", BLOCKS)
@pytest.mark.parametrize("method", ["finetune", "prompt"])
def test_the_gradients_are_those_of_plain_training(tmp_path, train_file, monkeypatch, architecture, method):
    base = save_checkpoint(tmp_path, architecture, AutoModelForMaskedLM)
    rows = load_examples(train_file).take(range(96))

    def trained():
        classifier = new_classifier(Recipe(base, method, epochs=1, batch_size=48), ["0", "1"], "cpu")
        gradients = Gradients(classifier)
        training.fit(classifier, rows, callbacks=[gradients])
        return gradients.latest, classifier.logits(rows.texts)

    spared = trained()
    monkeypatch.setattr(training, "sparing", nullcontext)
    torch.testing.assert_close(spared, trained(), atol=1e-3, rtol=1e-3)
    assert spared[0].abs().max() > 0.1
