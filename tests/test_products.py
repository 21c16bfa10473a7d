"""Predictions through oneDNN are those of torch's own products."""

from contextlib import nullcontext

import numpy as np
import pytest
import torch
from checkpoints import ARCHITECTURES, save_checkpoint

from humor_audit import load_classifier, load_examples
from humor_audit.models import classifier, products

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch has no oneDNN here")


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_the_logits_are_those_of_plain_products(tmp_path, train_file, monkeypatch, architecture, dtype):
    model = load_classifier(save_checkpoint(tmp_path, architecture), device="cpu").to(dtype)
    texts = load_examples(train_file).texts[:40]
    monkeypatch.setattr(products, "MIN_MULTIPLICATIONS", 1)

    def logits(context):
        monkeypatch.setattr(classifier, "fast_products", lambda device: context)
        return model.logits(texts)

    plain = logits(nullcontext())
    np.testing.assert_allclose(logits(products.OneDnnProducts()), plain, atol=1e-4)
    assert np.ptp(plain, axis=0).min() > 0.01
