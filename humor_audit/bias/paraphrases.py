"""Paraphrases of test rows, from a sequence-to-sequence model (after Iyyer et al. 2018)."""

from collections.abc import Sequence

import numpy as np
import torch
import transformers

from humor_audit.bias.cases import Case, Suite
from humor_audit.bias.shallow import tokens
from humor_audit.data.examples import Text, from_segments, segments
from humor_audit.errors import InputError
from humor_audit.models.checkpoints import load_network, load_tokenizer, quietly
from humor_audit.progress import track

PROMPT = "paraphrase: {text}"
BEAMS = 4
BATCH = 8
MOST_TOKENS = 128


class Paraphraser:
    def __init__(self, name: str, prompt: str | None, device: torch.device) -> None:
        self.name, self.prompt = name, prompt or PROMPT
        if "{text}" not in self.prompt:
            raise InputError(f"--paraphrase-prompt needs {{text}} in it, as in {PROMPT!r}.")
        network, missing = load_network(transformers.AutoModelForSeq2SeqLM, name)
        if missing:
            raise InputError(
                f"{name} lacks the weights {min(missing)}. Name a trained sequence-to-sequence model."
            )
        self.network, self.tokenizer = network.to(device).eval(), load_tokenizer(network, name)

    def suite(self, texts: Sequence[Text]) -> Suite:
        """In a pair, the second text is reworded. A row without a usable paraphrase gives no case."""
        sources = [segments(text)[-1] for text in texts]
        chosen = map(first_rewording, sources, self.candidates(sources))
        cases = [
            Case(from_segments([*segments(text)[:-1], new]), text)
            for text, new in zip(texts, chosen, strict=True)
            if new
        ]
        description = (
            f"{self.name} reworded {len(cases):,} of {len(texts):,} test rows. It can change their "
            "meaning, so read the failures."
        )
        return Suite("paraphrase", description, cases)

    @torch.no_grad()
    def candidates(self, texts: Sequence[str]) -> list[list[str]]:
        """For each text the beams, best first; none for a text that is too long to reword whole."""
        prompts = [self.prompt.replace("{text}", text) for text in texts]
        lengths = np.array([len(ids) for ids in self.tokenizer(prompts, verbose=False).input_ids])
        order = np.argsort(lengths, kind="stable")[: np.count_nonzero(lengths <= MOST_TOKENS)]
        found: list[list[str]] = [[] for _ in texts]
        for start in track(range(0, len(order), BATCH), "Paraphrasing"):
            own = order[start : start + BATCH]
            batch = self.tokenizer(
                [prompts[at] for at in own], padding=True, return_tensors="pt", return_token_type_ids=False
            )
            with quietly():
                beams = self.network.generate(
                    **batch.to(self.network.device),
                    do_sample=False,
                    num_beams=BEAMS,
                    num_return_sequences=BEAMS,
                    max_new_tokens=int(1.5 * lengths[own].max()),
                )
            decoded = self.tokenizer.batch_decode(beams, skip_special_tokens=True)
            for index, at in enumerate(own):
                found[at] = decoded[index * BEAMS : (index + 1) * BEAMS]
        return found


def first_rewording(text: str, candidates: Sequence[str]) -> str | None:
    """The first candidate of like length that has a new word. The others are copies or excerpts."""

    def words(own: str) -> list[str]:
        return [token for token in tokens(own) if token[0].isalnum()]

    old = words(text)
    for candidate in candidates:
        new = words(candidate)
        if set(new) - set(old) and 2 / 3 * len(old) <= len(new) <= 3 / 2 * len(old):
            return candidate
    return None
