"""Words as roots: what is left of a name when inflection, spelling and order are set aside."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from xxhash import xxh3_64_intdigest

from ligate.text import fold

#: Hashes are added modulo this, so a bag of words is a sum that any word can be taken out of.
MODULUS = 1 << 64
#: Words that only join others. "A", "no" and "without" are not among them.
JOINERS = frozenset("of the in to and or with for by on an at from".split())

_NUMBERS = {
    word: str(number)
    for spellings in (
        "i ii iii iv v vi vii viii ix x xi xii xiii",
        "one two three four five six seven eight nine ten",
        "first second third fourth fifth sixth seventh eighth ninth tenth",
    )
    for number, word in enumerate(spellings.split(), 1)
}
_SUBTYPE = re.compile(r"(i{2,3}|iv|i(?=[abc]))([a-e])")
_IRREGULAR = {"feet": "foot", "teeth": "tooth"}
# One rule after the other: British spellings, plurals, and then the endings by which a noun
# differs from its adjective (ovary, ovarian; thrombosis, thrombotic; muscle, muscular).
_ENDING = "ical|ial|ian|ous|ive|ion|ism|ity|ing|[ae]nc[ey]|[ae]nt|ic|ia|al|ar|ed|is|us|um|ly|[aeiy]"
_RULES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=...)our(?=s?$|al)", "or"),
        (r"[ao]e(?=..|a$)", "e"),
        (r"sulph", "sulf"),
        (r"^leuc(?=o|em)", "leuk"),
        (r"(?<=...)is(?=ation|e[ds]?$|ing)", "iz"),
        (r"(?<=..[bt])re(?=s?$)", "er"),
        (r"(?<=...)ies$", "y"),
        (r"(?<=..[^siu])s$", ""),
        (rf"(?<=....)(?:{_ENDING})$", ""),
        (rf"(?<=....)(?:{_ENDING})$", ""),
        (r"(?<=...[aeoyps])t$", "s"),
        (r"(?<=...s)s$", ""),
        (r"(?<=...)ul$", "l"),
    )
]


def fingerprint(text: str) -> int:
    """A hash that is the same on every machine, and long enough to stand for the text."""
    return xxh3_64_intdigest(text.encode(errors="replace"))


def fingerprints(keys: Iterable[str]) -> Iterator[int]:
    """The same for many keys, which hold only whole characters."""
    return map(xxh3_64_intdigest, map(str.encode, keys))


@lru_cache(maxsize=1 << 18)
def _roots(word: str) -> tuple[str, ...]:
    if word in JOINERS:
        return ()
    if subtype := _SUBTYPE.fullmatch(word):
        return _NUMBERS[subtype[1]], subtype[2]
    word = _NUMBERS.get(word) or _IRREGULAR.get(word, word)
    if len(word) > 3:
        for rule, replacement in _RULES:
            word = rule.sub(replacement, word)
    return (word,)


def roots(text: str) -> list[str]:
    """`Tumours of the ovary, type II` is `tumor ovar type 2`."""
    return [root for word in fold(text).split() for root in _roots(word)]


@lru_cache(maxsize=1 << 18)
def word_hashes(word: str) -> tuple[int, ...]:
    """The fingerprints of a folded word's roots. The lowest bit is set for a mark."""
    return tuple(fingerprint(root) & ~1 | _is_mark(root) for root in _roots(word))


def hashes(text: str) -> list[int]:
    return [each for word in fold(text).split() for each in word_hashes(word)]


def bag(text: str) -> int:
    """What names share that differ only in inflection, spelling and the order of their words."""
    return sum(hashes(text)) % MODULUS


def _is_mark(root: str) -> bool:
    """A number or a letter, which tells one member of a series from the next."""
    return len(root) == 1 or root.isdigit() or root in ("alph", "beta", "gamm", "delt", "kapp")
