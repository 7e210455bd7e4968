"""Turning prompts and names into a model's tokens."""

import hashlib
import json
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

PLUS = "<+>"
#: Tokens of the generator's own. The source text is kept from containing them.
MARKERS = ("[", "]", "{", "}", PLUS)
LONGEST_NAME = 120

_PLAIN = str.maketrans("[]{}\n\r\u00a0", "()()   ")
_CONTROL_TOKEN = re.compile(r"<(?=\+>|\||/?s>)")


def clean(text: str) -> str:
    """Make source text unable to pose as a marker, without moving any character."""
    return _CONTROL_TOKEN.sub("(", text.translate(_PLAIN))


class Tokens:
    """A tokenizer that has the markers. It need not have a BOS token."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        self.end: int = tokenizer.eos_token_id
        self.plus: int = tokenizer.get_vocab()[PLUS]
        first = tokenizer.encode("a")[0]
        self.start: list[int] = [first] if first == tokenizer.bos_token_id else []

    @cached_property
    def fingerprint(self) -> str:
        vocabulary = sorted(self.tokenizer.get_vocab().items())
        sample = self.encode(" Crohn's disease, type 12 (É)")
        return hashlib.sha256(json.dumps([vocabulary, sample, self.end]).encode()).hexdigest()[:16]

    def encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def names(self, names: Sequence[str]) -> list[list[int]]:
        """Each name as it follows a prompt. One that is cut short still has a leaf of its own."""
        encoded = self.tokenizer([f" {name}" for name in names], add_special_tokens=False)
        return [tokens[:LONGEST_NAME] for tokens in encoded["input_ids"]]

    def joined(self, parts: Sequence[list[int]]) -> list[int]:
        """The tokens of an answer, with a plus between its parts and without the end."""
        return [token for part in parts for token in (self.plus, *part)][1:]

    def cuts(self, text: str, size: int) -> list[int]:
        """The offsets that divide a text into blocks of `size` tokens."""
        encoded = self.tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        return [0, *(start for start, _ in encoded["offset_mapping"][size::size]), len(text)]
