"""Networks, tokenizers and side files from a folder or the Hub. No code that comes with them is run."""

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.utils import cached_file, logging

from humor_audit.errors import HumorAuditError, InputError, first_line

ADAPTER_FILE = "adapter_config.json"


@contextmanager
def quietly() -> Iterator[None]:
    """Hold back the notices and bars of transformers: what matters in them is checked and raised here."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn whatever a missing or damaged checkpoint raises, in whichever library, into one message."""
    if not Path(name).is_dir() and (name.startswith((".", "/")) or Path(name).exists()):
        raise InputError(f"{name} is not a model folder. Check the path.")
    try:
        with quietly():
            yield
    except (HumorAuditError, MemoryError):
        raise
    except Exception as error:
        where = "the folder" if Path(name).is_dir() else "no such folder, and as a Hub model"
        raise InputError(f"{name}: {where} it cannot be loaded. {first_line(error)}") from error


def side_file(name: str, filename: str) -> Path | None:
    with reading(name):
        path = cached_file(
            name,
            filename,
            _raise_exceptions_for_missing_entries=False,
            _raise_exceptions_for_connection_errors=False,
        )
    return Path(path) if path else None


def adapter_base(name: str) -> str | None:
    """The model that a PEFT adapter was trained on, or None for an ordinary checkpoint."""
    path = side_file(name, ADAPTER_FILE)
    with reading(name):
        return json.loads(path.read_text(encoding="utf-8"))["base_model_name_or_path"] if path else None


def load_network(kind: Any, name: str, **options: Any) -> tuple[Any, set[str]]:
    """A network in float32, and the names of the weights that the checkpoint did not give it."""
    with reading(name):
        network, info = kind.from_pretrained(
            name, dtype=torch.float32, trust_remote_code=False, output_loading_info=True, **options
        )
    return network, set(info["missing_keys"])


def load_tokenizer(network: Any, *names: str) -> Any:
    """The tokenizer of the first of `names` that has one."""
    for name in names:
        try:
            with reading(name):
                tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        except InputError:
            continue
        # Without its files, transformers builds a tokenizer that knows the special tokens alone.
        if len(tokenizer) > 2 * len(tokenizer.all_special_tokens):
            break
    else:
        raise InputError(
            f"{names[0]} has no usable tokenizer files. Save the tokenizer that it was trained with into "
            "that folder, with tokenizer.save_pretrained(folder)."
        )
    if len(tokenizer) > network.get_input_embeddings().num_embeddings:
        raise InputError(f"The tokenizer of {name} has more words than the model. Save the right one there.")
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token or tokenizer.unk_token
    if getattr(network.config, "pad_token_id", None) is None:
        network.config.pad_token_id = tokenizer.pad_token_id
    return tokenizer
