"""A task with a planted shortcut, and a BERT small enough to train on it in a second.

The label is whichever of two pools of words is in the majority. A cue word agrees with it in most rows,
and rare filler words let a model learn the other rows by heart instead of learning the task.
"""

import numpy as np
import pandas as pd
import torch
from transformers import BertConfig, BertModel, BertTokenizer

from humor_audit.models.recipe import Recipe

CUES = ("north", "south")
POOLS = tuple([f"{letter}{number}" for number in range(4)] for letter in "ab")
FILLERS = [f"w{number}" for number in range(1000)]


def planted_rows(count, agreement, seed):
    generator = np.random.default_rng(seed)
    rows = []
    for _ in range(count):
        pools = generator.integers(2, size=3)
        label = int(pools.sum() > 1)
        cue = CUES[label if generator.random() < agreement else 1 - label]
        words = [*(generator.choice(POOLS[pool]) for pool in pools), *generator.choice(FILLERS, 3)]
        rows.append((" ".join([cue, *words]), label, cue))
    return pd.DataFrame(rows, columns=["text", "label", "cue"])


def small_recipe(folder):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *CUES, *POOLS[0], *POOLS[1], *FILLERS]
    BertTokenizer({word: index for index, word in enumerate(words)}).save_pretrained(folder)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
    dropouts = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    config = BertConfig(vocab_size=len(words), initializer_range=0.05, **sizes, **dropouts)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        BertModel(config).save_pretrained(folder)
    return Recipe(str(folder), epochs=8, lr=5e-3)
