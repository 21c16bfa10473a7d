"""Small random checkpoints of each architecture, with real tokenizers."""

import torch
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

WORDPIECE = "google/bert_uncased_L-2_H-128_A-2"
SIZE = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 48}
ARCHITECTURES = {
    "bert": (WORDPIECE, SIZE),
    "distilbert": (WORDPIECE, {"dim": 32, "n_layers": 3, "n_heads": 2, "hidden_dim": 48}),
    "roberta": ("FacebookAI/roberta-base", SIZE | {"max_position_embeddings": 66}),
    "deberta-v2": (
        WORDPIECE,
        SIZE | {"relative_attention": True, "share_att_key": True, "pos_att_type": ["c2p", "p2c"]},
    ),
    "modernbert": (WORDPIECE, SIZE | {"pad_token_id": 0, "classifier_pooling": "mean"}),
    "albert": (WORDPIECE, SIZE | {"embedding_size": 16}),
    "gpt2": ("distilbert/distilgpt2", {"n_embd": 32, "n_layer": 3, "n_head": 2}),
}


def save_checkpoint(
    folder, architecture="bert", kind=AutoModelForSequenceClassification, dtype=None, **config
):
    source, size = ARCHITECTURES[architecture]
    tokenizer = AutoTokenizer.from_pretrained(source)
    settings = {"vocab_size": len(tokenizer), "initializer_range": 0.2} | size | config
    if architecture == "deberta-v2":
        settings["pooler_hidden_size"] = 32
    torch.manual_seed(0)
    kind.from_config(AutoConfig.for_model(architecture, **settings)).to(dtype).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
