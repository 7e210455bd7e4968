"""Text folding: what Ligate ignores when it compares two names."""

import hashlib
import re
import unicodedata
from typing import NamedTuple

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho "
    "sigma sigma tau upsilon phi chi psi omega"
).split()
_PLAIN: dict[int, str] = {
    **dict.fromkeys(range(0x300, 0x370), ""),  # combining accents
    **dict.fromkeys(map(ord, "\u00ad\u200b\ufeff"), ""),  # invisible inside words
    **{ord("α") + n: f" {name} " for n, name in enumerate(_GREEK)},
    **{ord("Α") + n: f" {name} " for n, name in enumerate(_GREEK)},
    **{ord(a): b for a, b in zip("øØłŁđĐ’ʼ", "oOlLdD''", strict=True)},
    ord("æ"): "ae",
    ord("Æ"): "Ae",
    ord("œ"): "oe",
    ord("Œ"): "Oe",
}
_POSSESSIVE = re.compile(r"(?<=[^\W\d_]) ?'[sS]\b")
_TOKEN = re.compile(r"[^\W\d_]+|\d+")
_JOINT = re.compile(r"(?<!\d) | (?!\d)")
_VARIANTS = [
    (re.compile(r"(?<=[a-z]{3})ies\b"), "y"),
    (re.compile(r"(?<=[a-z]{3}[^siu\W])s\b"), ""),
    (re.compile(r"(?<=[a-z]{3})our\b"), "or"),
    (re.compile(r"[ao]e(?=[a-z]{2}|a\b)"), "e"),
]
_SENTENCE_END = re.compile(r"(?<!\b[A-Z])[.!?]\s+(?=[^a-z])|\n\s*\n")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

#: A name of at most this many letters and digits keeps its case as evidence.
SYMBOL_LENGTH = 6

#: English function words, which neither name a concept nor need a letter in an abbreviation.
STOP_WORDS = frozenset(
    """a about after all also an and any are as at be been before both but by can did do each for
    from had has have he her his if in into is it its may more most no not of on or other our she
    so such than that the their then there these they this those to up was we were when which who
    will with without""".split()
)


def _tokens(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKD", text).translate(_PLAIN)
    if "'" in text:
        text = _POSSESSIVE.sub("", text)
    return " ".join(_TOKEN.findall(text))


def fold(text: str) -> str:
    """Drop case, accents and punctuation, and spell out Greek: `TNF-α` is `tnf alpha`."""
    return _tokens(text).casefold()


def stems(text: str) -> str:
    """Fold a text, and level its plurals and British spellings, for inexact matching."""
    folded = fold(text)
    for variant, plain in _VARIANTS:
        folded = variant.sub(plain, folded)
    return folded


def cased_key(text: str) -> str:
    """Like `key`, with the case kept."""
    return _JOINT.sub("", _tokens(text))


def key(text: str) -> str:
    """What exact matches share: the folded text, with spaces only between numbers."""
    return cased_key(text).casefold()


def sentence_starts(text: str) -> list[int]:
    return [0, *(end.end() for end in _SENTENCE_END.finditer(text))]


def digest(text: str) -> str:
    """How a document is recognised later. Its id would not do, since ids repeat."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def printable(text: str) -> str:
    """Replace the characters that a terminal would obey."""
    return _CONTROL.sub("\ufffd", text)


class Context(NamedTuple):
    """A mention between the words that surround it."""

    before: str
    mention: str
    after: str

    @classmethod
    def around(cls, text: str, start: int, end: int, words: int = 64) -> "Context":
        """Take `words` words of `text`, half on each side of a span."""
        side = words // 2
        reach = 24 * side  # bounds the work, and the result, where a text has no spaces
        before = re.findall(r"\S+\s*", text[max(0, start - reach) : start])
        after = re.findall(r"\s*\S+", text[end : end + reach])
        parts = (
            "".join(before[max(0, len(before) - side) :]),
            text[start:end],
            "".join(after[:side]),
        )
        return cls(*(re.sub(r"\s+", " ", part) for part in parts))
