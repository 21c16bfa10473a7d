"""Spares a CPU the arithmetic of training that cannot change the result."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from humor_audit.models.batching import Batch
from humor_audit.models.classifier import Classifier
from humor_audit.models.prompting import PromptClassifier

BLOCKS = {"bert": "encoder.layer", "roberta": "encoder.layer", "distilbert": "transformer.layer"}
"""Where the blocks are, in architectures whose tokens meet in masked attention alone."""
READ_BY_OTHER_TOKENS = ("key", "value", "k_lin", "v_lin")


@contextmanager
def sparing(classifier: Classifier) -> Iterator[None]:
    """Gradients must be zeroed in place while this lasts, never set to None."""
    config = classifier.network.config
    ordinary = classifier.tokenizer.cls_token and not getattr(config, "chunk_size_feed_forward", 0)
    with ExitStack() as undo:
        if classifier.device.type == "cpu" and config.model_type in BLOCKS and ordinary:
            _add_word_gradients_sparsely(classifier.network.get_input_embeddings(), undo)
            _multiply_needed_tokens_only(classifier, undo)
            if isinstance(classifier, PromptClassifier):
                _score_answers_only(classifier, undo)
        yield


def _add_word_gradients_sparsely(words: nn.Embedding, undo: ExitStack) -> None:
    """Otherwise each pass fills a gradient of the whole vocabulary, to add a few hundred rows of it."""
    undo.callback(setattr, words, "sparse", words.sparse)
    words.sparse, words.weight.grad = True, torch.zeros_like(words.weight)


def _score_answers_only(classifier: PromptClassifier, undo: ExitStack) -> None:
    """The output layer's gradient is as large as the vocabulary too, and zero but for the answer words."""
    layer, answers = classifier.network.get_output_embeddings(), torch.tensor(classifier.answer_ids)
    layer.weight.grad = torch.zeros_like(layer.weight)

    def score(states: Tensor) -> Tensor:
        weights = nn.functional.embedding(answers, layer.weight, sparse=True)
        scores = nn.functional.linear(states, weights, layer.bias[answers])
        return scores.new_zeros(*states.shape[:-1], layer.out_features).index_copy_(-1, answers, scores)

    vars(layer)["forward"] = score
    undo.callback(delattr, layer, "forward")


def _multiply_needed_tokens_only(classifier: Classifier, undo: ExitStack) -> None:
    """Nothing reads padding, and of the last block only the deciding token is read."""
    encoder = classifier.network.base_model
    blocks: Any = encoder.get_submodule(BLOCKS[classifier.network.config.model_type])
    needed: dict[str, Tensor] = {}

    def note_tokens(_network: nn.Module, _arguments: Any, batch: Batch) -> None:
        mask = batch["attention_mask"]
        needed["real"] = mask.flatten().nonzero()[:, 0]
        needed["deciding"] = torch.arange(len(mask)) * mask.shape[1] + classifier.deciding_positions(batch)

    def multiply(layer: nn.Linear, kind: str, inputs: Tensor) -> Tensor:
        product = nn.Linear.forward(layer, inputs.flatten(0, 1).index_select(0, needed[kind]))
        outputs = product.new_zeros(inputs.shape[0] * inputs.shape[1], layer.out_features)
        return outputs.index_copy_(0, needed[kind], product).unflatten(0, inputs.shape[:2])

    undo.enter_context(classifier.network.register_forward_pre_hook(note_tokens, with_kwargs=True))
    for block in blocks:
        for name, layer in block.named_modules():
            if type(layer) is nn.Linear:
                last = block is blocks[-1] and not name.endswith(READ_BY_OTHER_TOKENS)
                vars(layer)["forward"] = partial(multiply, layer, "deciding" if last else "real")
                undo.callback(delattr, layer, "forward")
