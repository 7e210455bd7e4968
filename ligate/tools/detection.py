"""Dictionary detection: finds the KB's names in a text that comes without mentions.

A run of words is a name if it has that name's key, or its words in any form and order, perhaps with
one or two swapped for a synonym. Runs are looked up by hash, all at once, and then checked.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise, product
from operator import add
from typing import NamedTuple

import numpy as np

from ligate.kb.arrays import Hashes, Ints
from ligate.kb.names import NameIndex
from ligate.kb.swaps import NOTHING
from ligate.records import Mention
from ligate.text import STOP_WORDS, SYMBOL_LENGTH, cased_key, fold, key, stems
from ligate.words import MODULUS, fingerprints, hashes, roots

Span = tuple[int, int]

_WORD = re.compile(r"[^\W_](?:[^\W_]|[\u0300-\u036f])*(?:['’]s\b)?")
# What may stand between two words of one name: not the end of a sentence or of a paragraph.
_JOINER = re.compile(r"[^\S\n]*+(?:\r?\n|[-‐-―−/,'’+])?[^\S\n]*|\.")
_CONJUNCTIONS = ("and", "or")
# A name's words may be reordered across these, but across no other function word.
_LINKS = frozenset("of the in a an is are was were his her their both".split())
_LONGEST, _LONGEST_KEY = 12, 4
_SHARED = 3  # words before and after the conjuncts of a coordinated phrase
_TRUST = 0.7
_STEM, _ENDING = 5, 3


class _Word(NamedTuple):
    key: str
    bag: int
    is_known: bool
    #: What swapping it for each of its synonyms adds to a bag.
    swaps: tuple[int, ...]


class _Token(NamedTuple):
    start: int
    end: int
    word: _Word
    #: What stands before it, without spaces, or None where no name goes on across that.
    gap: str | None


class _Runs(NamedTuple):
    """Runs of tokens, each with a hash that it may have as a name."""

    firsts: Sequence[int]
    lasts: Sequence[int]
    hashes: Hashes


class Detector:
    """Takes the longest name at each place, or with `nested` every name."""

    def __init__(self, indexes: Sequence[NameIndex], *, nested: bool = False) -> None:
        self._indexes, self._nested = indexes, nested
        self._word = lru_cache(maxsize=100_000)(self._describe)

    def find(self, text: str, abbreviations: Mapping[str, str]) -> list[Mention]:
        # The document's own definition of a short form overrules the KB's.
        spans = {s for s in self._spans(text) if text[slice(*s)] not in abbreviations}
        for short in (short for short, long in abbreviations.items() if self._is_named(long)):
            uses = re.finditer(rf"(?<![^\W_]){re.escape(short)}s?(?![^\W_])", text)
            spans |= {use.span() for use in uses}
        kept = sorted(spans) if self._nested else _longest(spans, len(text))
        return [Mention(start, end, text[start:end]) for start, end in kept]

    def _is_named(self, long_form: str) -> bool:
        """Whether most of a long form is a name, which makes its short form a mention."""
        spans = self._spans(long_form)
        return any(end == len(long_form) and start <= end / 2 for start, end in spans)

    def _describe(self, written: str) -> _Word:
        plain, words = key(written), hashes(written)
        if plain in _LINKS and plain != "a":
            words = []
        known = [each for each in words if any(i.words.has(each) for i in self._indexes)]
        swaps = {
            to - word
            for word, index in product(known, self._indexes)
            for to, trust in index.words.swaps(word)
            if trust >= _TRUST and to != NOTHING
        }
        return _Word(plain, sum(words), len(known) == len(words), tuple(sorted(swaps)))

    def _spans(self, text: str) -> set[Span]:
        tokens, end = list[_Token](), 0
        for word in _WORD.finditer(text):
            gap = text[end : word.start()]
            is_item = "\n" in gap and word[0].istitle()  # the next line of a list
            joins = tokens and (gap == " " or (_JOINER.fullmatch(gap) and not is_item))
            tokens.append(_Token(*word.span(), self._word(word[0]), gap.strip() if joins else None))
            end = word.end()
        keyed, bagged = _by_key(tokens), _by_bag(tokens)
        phrases = [*_coordinated(tokens)]
        parts = np.array([bag % MODULUS for _, bags in phrases for bag in bags], np.uint64)
        spans, is_name = set(), np.zeros(len(parts), bool)
        for index in self._indexes:
            for runs, look_up in ((keyed, index.words.with_keys), (bagged, index.words.with_bags)):
                which, rows = _allowed(index, *look_up(runs.hashes))
                names = index.names(rows) if rows else {}
                for n, row in zip(which, rows, strict=True):
                    span = tokens[runs.firsts[n]].start, tokens[runs.lasts[n]].end
                    if row in names and _reads_as(text[slice(*span)], names[row][2]):
                        spans.add(span)
            if phrases:
                is_name[_allowed(index, *index.words.with_bags(parts))[0]] = True
        verdicts = iter(is_name.tolist())
        return spans | {span for span, bags in phrases if all([next(verdicts) for _ in bags])}  # noqa: C419


def _allowed(index: NameIndex, which: Ints, rows: Ints) -> tuple[list[int], list[int]]:
    mask = index.detectable
    kept = slice(None) if mask is None else mask[rows]
    return which[kept].tolist(), rows[kept].tolist()


def _by_key(tokens: Sequence[_Token]) -> _Runs:
    """Short runs, whatever their spaces: TNF α, TNF-alpha and TNFα have one key."""
    keys = [token.word.key for token in tokens]
    # What each token adds to the run before it. No key has a line break.
    added = [
        "\n"
        if token.gap is None
        else f" {own}"
        if last[-1:].isdigit() and own[:1].isdigit()
        else own
        for (last, own), token in zip(pairwise(keys), tokens[1:], strict=True)
    ]
    firsts, lasts, found = list[int](), list[int](), list[int]()
    for more in range(_LONGEST_KEY):
        firsts += range(len(keys))
        lasts += range(more, len(tokens))
        found += fingerprints(keys)
        keys = [*map(add, keys, added[more:])]
    return _Runs(firsts, lasts, np.array(found, np.uint64))


def _by_bag(tokens: Sequence[_Token]) -> _Runs:
    firsts, lasts, found = list[int](), list[int](), list[int]()
    for first, (_, _, head, _) in enumerate(tokens):
        if not head.bag or not (head.is_known or head.key == "a"):
            continue
        total, article, swaps, sums = head.bag, 0, head.swaps, [head.bag]
        lasts.append(first)
        for last in range(first + 1, min(first + _LONGEST, len(tokens))):
            _, _, word, gap = tokens[last]
            if gap is None or not (word.is_known or word.key == "a"):
                break
            if not word.bag:
                continue
            total += word.bag
            changes = {0, -article, *swaps, *word.swaps}
            if word.swaps and last - first < _SHARED:
                changes.update(a + b for a, b in product(swaps, word.swaps))
            swaps += word.swaps
            sums += [total + change for change in changes]
            lasts += [last] * len(changes)
            article = word.bag if word.key == "a" else article
        firsts += [first] * len(sums)
        found += sums
    return _Runs(firsts, lasts, np.array([each % MODULUS for each in found], np.uint64))


def _coordinated(tokens: Sequence[_Token]) -> Iterator[tuple[Span, list[int]]]:
    """Yield each way to read "P x, y and z S" as the bags of "P x S", "P y S" and "P z S"."""
    for at, token in enumerate(tokens[1:-1], 1):
        if token.word.key in _CONJUNCTIONS and token.gap is not None:
            after = _known(tokens, at + 1, 1) if tokens[at + 1].gap == "" else []
        elif token.gap == "/":
            after = _known(tokens, at, 1)
        else:
            continue
        listed: list[int] = []
        while after and at and (before := _known(tokens, at - 1, -1)) and len(listed) < _SHARED * 2:
            for own, other in product(_ends(before[:2], 1), _ends(after[:2], 1)):
                conjuncts = [_sum(before[:own]), *listed, _sum(after[:other])]
                for head, tail in product(_ends(before, own), _ends(after, other)):
                    if shared := _sum(before[own:head]) + _sum(after[other:tail]):
                        span = before[head - 1].start, after[tail - 1].end
                        yield span, [shared + each for each in conjuncts]
            if len(before) > 1 or before[0].gap != ",":
                break
            listed.append(before[0].word.bag)
            at -= 1


def _known(tokens: Sequence[_Token], first: int, step: int) -> list[_Token]:
    """The known words from one on, forwards or backwards, up to a comma or a function word."""
    run: list[_Token] = []
    for at in range(first, first + step * (_SHARED + 2), step):
        if not 0 <= at < len(tokens) or not tokens[at].word.is_known:
            break
        if tokens[at].word.key in STOP_WORDS - {"of", "the", "in"}:
            break
        if run and (tokens[at] if step > 0 else run[-1]).gap not in ("", "-"):
            break
        run.append(tokens[at])
    return run


def _ends(run: Sequence[_Token], least: int) -> list[int]:
    return [n for n in range(least, len(run) + 1) if run[n - 1].word.bag]


def _sum(run: Sequence[_Token]) -> int:
    return sum(token.word.bag for token in run)


def _longest(spans: set[Span], length: int) -> list[Span]:
    taken, kept = bytearray(length), []
    for start, end in sorted(spans, key=lambda span: (span[0] - span[1], span[0])):
        if not any(taken[start:end]):
            taken[start:end] = b"\1" * (end - start)
            kept.append((start, end))
    return sorted(kept)


@lru_cache(maxsize=50_000)
def _reads_as(phrase: str, name: str) -> bool:
    """Tell a real use of a name from ordinary words that happen to share its hash."""
    cased, words = cased_key(phrase), fold(phrase).split()
    if len(cased) < 2 or all(word.isdigit() for word in words):
        return False
    symbol = cased_key(name)
    if all(word in STOP_WORDS for word in words):
        return len(cased) > 2 and cased.isupper() and cased == symbol
    if (len(symbol) <= SYMBOL_LENGTH and symbol[1:] != symbol[1:].lower()) or len(symbol) <= 2:
        is_coded = len(cased) > 3 and not cased.isalpha() and " " not in phrase
        return symbol in (cased, cased.removesuffix("s")) or is_coded
    if stems(phrase) == stems(name):
        return True
    if cased.casefold() == symbol.casefold():
        return not any(word in STOP_WORDS for word in words)
    if "\n" in phrase:
        return roots(phrase) == roots(name)
    if len(words) == 1:
        return _is_adjective(words[0], fold(name))
    inner = {word for word in words[1:] if word in STOP_WORDS} - _LINKS - {*fold(name).split()}
    return not inner and ", " not in phrase and words[0] not in STOP_WORDS


def _is_adjective(word: str, noun: str) -> bool:
    """As "hypertensive" is of "hypertension", and "chorionic" is not of "chorea"."""
    shared = max(n for n in range(len(word) + 1) if noun.startswith(word[:n]))
    is_close = shared >= _STEM and max(len(word), len(noun)) - shared <= _ENDING
    return is_close and word.endswith(("ic", "ive", "ous"))
