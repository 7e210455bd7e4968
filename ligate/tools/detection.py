"""Dictionary detection: finds the KB's names in a text that comes without mentions."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from ligate.kb.store import NameIndex
from ligate.records import Mention
from ligate.text import STOP_WORDS, SYMBOL_LENGTH, cased_key, fold, key

_WORD = re.compile(r"[^\W_](?:[^\W_]|[\u0300-\u036f])*(?:['’]s\b)?")
# What may stand between two words of one name: not the end of a sentence or of a paragraph.
_JOINER = re.compile(r"[^\S\n]*+(?:\r?\n|[-‐-―−/,'’+])?[^\S\n]*|\.")
_MAX_WORDS = 16


class Detector:
    """Takes the longest name at each place, left to right, on word boundaries."""

    def __init__(self, indexes: Sequence[NameIndex]) -> None:
        self._indexes = indexes
        self._look_up = lru_cache(maxsize=100_000)(self._search)

    def find(self, text: str, abbreviations: Mapping[str, str]) -> list[Mention]:
        # The document's own definition of a short form overrules the KB's.
        defined = {short: self._holds_name(long) for short, long in abbreviations.items()}
        return [Mention(start, end, text[start:end]) for start, end in self._spans(text, defined)]

    def _holds_name(self, long_form: str) -> bool:
        """Whether a long form ends in a name, which makes its short form a mention."""
        return any(end == len(long_form) for _, end in self._spans(long_form, {}))

    def _spans(self, text: str, defined: Mapping[str, bool]) -> Iterator[tuple[int, int]]:
        words = [word.span() for word in _WORD.finditer(text)]
        prefixes = {short[: w.end()] for short in defined for w in _WORD.finditer(short)}
        free = 0
        for first, (start, _) in enumerate(words):
            if start < free:
                continue
            found, previous = None, start
            for word_start, end in words[first : first + _MAX_WORDS]:
                if not _JOINER.fullmatch(text, previous, word_start):
                    break
                phrase, previous = text[start:end], end
                is_name, may_grow = self._look_up(phrase)
                if defined.get(phrase, is_name):
                    found = end
                if not may_grow and phrase not in prefixes:
                    break
            if found:
                free = found
                yield start, found

    def _search(self, phrase: str) -> tuple[bool, bool]:
        """Whether a phrase is a name, and whether a longer phrase could be."""
        wanted = key(phrase)
        nearest = [(index, index.next_key(wanted)) for index in self._indexes]
        names = (
            n.alias for index, found in nearest if found == wanted for n in index.exact(wanted)
        )
        is_name = any(_reads_as(phrase, name) for name in names)
        return is_name, any(found.startswith(wanted) for _, found in nearest)


def _reads_as(phrase: str, name: str) -> bool:
    """Tell a real use of a name from ordinary words that happen to share its key."""
    cased, words = cased_key(phrase), fold(phrase).split()
    if len(cased) < 2 or cased.isdigit():
        return False
    symbol = cased_key(name)
    if all(word in STOP_WORDS for word in words):
        return len(cased) > 2 and cased.isupper() and cased == symbol
    if (len(symbol) <= SYMBOL_LENGTH and symbol[1:] != symbol[1:].lower()) or len(symbol) <= 2:
        return cased == symbol or (len(cased) > 3 and not cased.isalpha() and " " not in phrase)
    return words == fold(name).split() or not any(word in STOP_WORDS for word in words)
