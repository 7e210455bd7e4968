"""Whether an English text denies a mention, by cues before and after it, in the manner of NegEx."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from ligate.records import Mention

_BEFORE = (
    r"no|not|non(?= )|never|neither|nor|without|w/o|den(?:y|ies|ied|ying)|negative for|neg for"
    r"|free of|absence of|absent(?= \w)|rul(?:ed|es) out|\w+n['’]t|fail(?:s|ed)? to (?:show|reveal)"
    r"|resolution of|unremarkable for"
)
_DENIAL = (
    r"(?:also )?(?:absent|denied|excluded|negative|ruled out|(?:not|never) (?:present|seen|found"
    r"|noted|observed|detected|identified|reported|evident|appreciated))\b"
)
_AFTER = re.compile(
    r"-free\b|\s*:\s*(?:no|none|denied|denies|negative|absent)\s*(?:[.,;\n]|$)"
    rf"| (?:is|are|was|were|has been|have been) {_DENIAL}"
    r"| (?:ruled out|(?:has |have )?resolved|not (?:present|seen|found|noted))\b",
    re.IGNORECASE,
)
# "Fever and rash were absent", unless the mention has a verb of its own before it.
_AFTER_LIST = re.compile(
    rf"(?:(?:,| and| or)(?: [\w-]+){{1,3}}){{1,5}}? (?:are|were|have been) {_DENIAL}", re.IGNORECASE
)
_STATED = re.compile(r"\b(?:ha[sd]|have|with|for|is|was|\w{3,}ed|reports|shows)\b[^.;]*$", re.I)
_BULLETS = re.compile(r":[^\S\n]*(?:\n[^\S\n]*[-*•][^\n]*)+\Z")
# These look like a cue, and deny nothing that follows.
_PSEUDO = (
    r"not (?:only|just|necessarily|certain|sure|clear|known|be (?:ruled out|excluded)|ruled? out"
    r"|exclude\w*)|(?:can|could)(?:no|n['’])t (?:rule out|exclude)|without (?:difficulty|doubt)"
    r"|no (?:significant |interval )?(?:change|increase|decrease|improvement|relief"
    r"|doubt|difference)"
    r"|(?:with|and) (?:or|and) without|whether or not|no\.(?= ?\d)"
)
# A cue's reach ends at a new sentence, a contrast, a cause or a new statement.
_END = (
    r"but|however|although|though|yet|except|apart from|aside from|other than|whereas|while|because"
    r"|due to|secondary to|despite|which|who|for (?:her|his|their)|positive for|admits|endorses"
    r"|(?:reports|has|had|shows|notes|describes)(?= )|presents?|presented|presenting|complains"
    r"|developed|(?:and|,) (?:is|was|he|she|they|there)|with(?! any)"
)
_CUES = re.compile(
    rf"\b(?:(?P<pseudo>{_PSEUDO})|(?P<cue>(?:{_BEFORE})(?: (?:had|has|present|\w+ with))?)"
    rf"|{_END})\b|[.!?;](?=\s|$)|\n\s*\n|\n(?=[^\S\n]*(?:[-*•\d]|(?-i:[A-Z])))",
    re.IGNORECASE,
)
# Every cue has one of these, which are much quicker to look for.
_HINT = re.compile(
    r"(?i)\b(?=[nwdfaru])(?:no[tnr]?\b|ne[vig]|without|w/o|den[iy]|free|absen|rul|fail|resol|unrem)|n['’]t"
)
_ENGLISH = frozenset("the of and with is was has have denies denied without she he his her".split())
_FOREIGN = frozenset(
    "de la el los las con sin del una que y le les des et du est sans pas der die das und mit ist "
    "kein keine het een van geen il di che senza não com sem uma och".split()
)
_FIRST_WORDS, _MORE_WORDS = 6, 4  # a cue's reach, and what each comma or "or" adds to it
_PURPOSE = re.compile(r"(?<!evidence)(?<!significant)(?<!notable) for\b")  # "not treated for"
_LISTED = re.compile(r",|/|\b(?:or|and|nor)\b")
_SAMPLE, _FARTHEST, _LONGEST_CUE = 600, 300, 30


def negated(text: str, mentions: Sequence[Mention]) -> list[bool | None]:
    """None where it is not assessed: the text is not plainly English, or is only the mention."""
    words = re.findall(r"[^\W\d_]+", text[:_SAMPLE].lower())
    is_english = sum(map(_ENGLISH.__contains__, words)) > sum(map(_FOREIGN.__contains__, words))
    if not is_english and not _is_terse_english(words):
        return [None] * len(mentions)
    hints = [hint.start() for hint in _HINT.finditer(text)]
    return [
        None if mention.end - mention.start == len(text) else _is_denied(text, hints, mention)
        for mention in mentions
    ]


def _is_terse_english(words: Sequence[str]) -> bool:
    """A note such as "No fever or rash" may have none of the commonest words."""
    is_plain = all(word.isascii() and word not in _FOREIGN for word in words)
    return is_plain and not {"no", "not", "or", "for", "negative", "absent"}.isdisjoint(words)


def _is_denied(text: str, hints: list[int], mention: Mention) -> bool:
    start, farthest = mention.start, max(0, mention.start - _FARTHEST)
    if _AFTER.match(text, mention.end):
        return True
    if _AFTER_LIST.match(text, mention.end) and not _STATED.search(text, farthest, start):
        return True
    near = hints[bisect_left(hints, farthest) : bisect_left(hints, start)]
    if not near:
        return False
    if bullets := _BULLETS.search(text, near[0], start):  # their heading speaks for each
        start = bullets.start()
    found = _CUES.finditer(text, max(0, near[0] - _LONGEST_CUE), mention.end)
    marks = [mark for mark in found if mark.end() <= start]
    if not marks or marks[-1].lastgroup != "cue":
        return False
    between = text[marks[-1].end() : start]
    if marks[-1][0].lower().endswith(("not", "'t", "’t")) and _PURPOSE.search(between):
        return False
    if between.count(")") > between.count("(") or between[:1] == "-":
        return False
    first, *more = (len(stretch.split()) for stretch in _LISTED.split(between))
    return first <= _FIRST_WORDS and all(count <= _MORE_WORDS for count in more)
