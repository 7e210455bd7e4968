"""The abbreviations that a document defines, and their expansion inside mentions."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from ligate.records import Mention
from ligate.text import STOP_WORDS, fold, key

_BRACKETS = re.compile(r"[(\[]\s*((?:[^()\[\]]|\([^()]{0,12}\)){1,150}?)\s*[)\]]")
_CLAUSE_END = re.compile(r"[.!?;:]\s|\n\s*\n|\s[(\[](?![^()\[\]]*[)\]])")
_WORD = re.compile(r"[^\W_]+(?:['’]s\b)?")
_SYMBOL = re.compile(r"[^\W_]+(?:[-/.&][^\W_]+)*")
_REACH = 200  # characters before a bracket in which its long form is looked for


def find_abbreviations(text: str, mentions: Sequence[Mention] = ()) -> dict[str, str]:
    """Map each short form to its first long form, whichever of them stands in brackets."""
    longest_ending = {m.end: m for m in sorted(mentions, key=lambda m: -m.start)}
    spans = {(mention.start, mention.end) for mention in mentions}
    found: dict[str, str] = {}
    for bracket in _BRACKETS.finditer(text):
        before = text[max(0, bracket.start() - _REACH) : bracket.start()]
        if not before[-1:].isspace() and len(bracket[1]) < 3:
            continue  # a subscript or a plural, as in Ca(2+) and gene(s)
        gap = len(before) - len(before.rstrip())
        before = _CLAUSE_END.split(before.rstrip())[-1]
        inside = re.split(r"[;,]\s", bracket[1])[0].strip()
        marked = longest_ending.get(bracket.start() - gap)
        paired = marked if (bracket.start(1), bracket.start(1) + len(inside)) in spans else None
        for short, long in _definitions(before, inside, paired):
            found.setdefault(short, " ".join(long.split()))
    for short, long in [*found.items()]:
        found[short] = expand(
            long, {s: found[s] for s in _symbols(long) if s in found and s != short}
        )
        if short.endswith("s") and short[:-1].isupper():
            found.setdefault(short[:-1], found[short].removesuffix("s"))
    return found


def _definitions(before: str, inside: str, paired: Mention | None) -> Iterator[tuple[str, str]]:
    """`paired` is the mention before the bracket, where the bracket holds a mention too."""
    if _is_short_form(inside):
        long = _long_form(inside, before)
        # Two mentions side by side need less of the letters: "cisplatin (CDDP)". They also
        # mark where the long form starts better than the letters do.
        if paired and _resembles(inside, paired.text) and len(paired.text) >= len(long or ""):
            long = paired.text
        if long:
            yield inside, long
            return
    last = before.split()[-1].strip("\"'“”") if before.split() else ""
    if (
        _is_short_form(last)
        and sum(map(str.isupper, last)) > 1
        and _long_form(last, inside) == inside
    ):
        yield last, inside


def _resembles(short: str, long: str) -> bool:
    """Whether the first letter starts a word of the long form, which has half of the letters."""
    letters, folded = key(short), fold(long)
    has_half = 2 * sum(letter in folded for letter in letters) >= len(letters)
    return has_half and f" {letters[:1]}" in f" {folded}" and not _is_short_form(long)


def _is_short_form(text: str) -> bool:
    if not 2 <= len(text) <= 12 or text.count(" ") > 1 or re.search(r"[=<>≤≥%±:]", text):
        return False
    if re.fullmatch(r"[IVX]+|(?:Fig|Table|Ref)\b.*|[A-Z][a-z]{4,}(?: .*)?|\d+ .*", text):
        return False
    return text[0].isalnum() and (text != text.lower() or (text.isalpha() and len(text) <= 4))


def _long_form(short: str, before: str) -> str | None:
    """Find the run of words at the end of `before` that `short` abbreviates best."""
    letters = "".join(fold(char)[:1] for char in short)  # α is the a of alpha
    spans = [*_WORD.finditer(before)][-min(len(letters) + 5, 2 * len(letters) + 1) :]
    words = [fold(span[0]).replace(" ", "") for span in spans]
    best, start = 0.0, None
    for first in reversed(range(len(words))):
        if words[first] in STOP_WORDS and not spans[first][0].isupper():
            continue
        fit = _fit(letters, words[first:])
        if fit > best:
            best, start = fit, spans[first].start()
    if start is None:
        return None
    long = before[start:]
    if len(key(long)) <= len(letters) + 1 or short in _symbols(long):
        return None
    return long if long.count("(") == long.count(")") else None


def _fit(letters: str, words: Sequence[str]) -> float:
    """Score the best way to spell `letters` from `words`. Initials count most; 0 is no way."""
    unused = [0.1 if word in STOP_WORDS else 0.8 for word in words]

    @cache
    def spell(at: int, word: int) -> float:
        if word == len(words):
            return 0.0 if at == len(letters) else -100.0
        best = spell(at, word + 1) - unused[word] if word else -100.0
        position, gain = 0, 0.0
        for taken in range(at, len(letters)):
            position = words[word].find(letters[taken], position) + 1
            if not position or (taken == 0 and position > 1):
                break
            gain += 1.0 if position == 1 else 0.3
            best = max(best, gain + spell(taken + 1, word + 1))
        return best

    initials = [word[:1] for word in words if word not in STOP_WORDS]
    reordered = len(letters) > 1 and sorted(initials) == sorted(letters)  # myotonic dystrophy (DM)
    return max(spell(0, 0), 0.6 * len(letters) if reordered else 0.0)


def _symbols(text: str) -> list[str]:
    return [*_SYMBOL.findall(text), *_WORD.findall(text)]


def expand(text: str, abbreviations: Mapping[str, str]) -> str:
    """Replace the short forms in a mention, and drop one that only repeats its long form."""
    if text in abbreviations:
        return abbreviations[text]

    def spelled_out(symbol: re.Match[str]) -> str:
        word = symbol[0]
        long = abbreviations.get(word)
        if long is None and word.endswith("s") and word[:-1].isupper():
            long = abbreviations.get(word[:-1])
        if long is None:
            return word if word.isalnum() else re.sub(r"[^\W_]+", spelled_out, word)
        return "" if key(long) in key(text) else long

    expanded = _SYMBOL.sub(spelled_out, text) if abbreviations else text
    if expanded == text:
        return text
    return " ".join(re.sub(r"\(\s*(\)|$)", "", expanded).split()) or text
