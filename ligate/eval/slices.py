"""The slices of both papers, and LongBEL's copy wrong memory error."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from ligate.eval.scoring import Ids, Ruling, Scorer
from ligate.text import key

#: The paper gives no cut-off. Ours: seen in training, but in at most this many mentions.
LONG_TAIL = 5
_FEW_ALIASES = 5
_OCCURRENCES = ("first", "2nd", "3rd", "4th", "5th or later")
_FAMILIES = ("concept", "frequency", "mention", "name", "aliases", "words", "occurrence", "gold")


@dataclass
class Training:
    """What a system has learned from: how often each concept came, and the mentions' keys."""

    concepts: Counter[str] = field(default_factory=Counter)
    keys: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, mentions: Iterable[tuple[str, Iterable[str]]], scorer: Scorer) -> "Training":
        training = cls()
        for text, ids in mentions:
            training.keys.add(key(text))
            training.concepts.update(frozenset().union(*map(scorer.resolve, ids)))
        return training


def slice_members(
    rulings: Sequence[Ruling], scorer: Scorer, training: Training | None
) -> dict[tuple[str, str], list[int]]:
    """The positions of the mentions in each slice, by the slice's family and name."""
    members: dict[tuple[str, str], list[int]] = {}
    occurrences: Counter[tuple[int, frozenset[Ids]]] = Counter()
    names = cache(lambda concept_id: _names(concept_id, scorer))
    for n in _in_text_order(rulings):
        ruling = rulings[n]
        earlier = occurrences[ruling.row.unit, ruling.parts]
        occurrences[ruling.row.unit, ruling.parts] += 1
        labels = [*_own_labels(ruling, earlier), *_example_labels(ruling)]
        if training and ruling.row.text:
            labels += _training_labels(ruling, training)
        if ruling.row.text and (known := [found for each in ruling.gold if (found := names(each))]):
            is_name = any(key(ruling.row.text) in keys for keys, _ in known)
            few = max(count for _, count in known) < _FEW_ALIASES
            labels.append(
                ("name", "a name or alias of the gold" if is_name else "no alias matches")
            )
            labels.append(("aliases", f"{'fewer than' if few else 'at least'} {_FEW_ALIASES}"))
        for label in labels:
            members.setdefault(label, []).append(n)
    order = {
        name: n for n, name in enumerate((*_FAMILIES, "first", "recurring", *_OCCURRENCES[1:]))
    }
    last = len(order)
    ranked = sorted(
        members, key=lambda s: (order.get(s[0], last), s[0], order.get(s[1], last), s[1])
    )
    return {label: members[label] for label in ranked}


def _in_text_order(rulings: Sequence[Ruling]) -> list[int]:
    """Two mentions of one span go by their types, so that the order of a file's rows is moot."""
    places = [(each.row.start, each.row.end, each.row.type or "") for each in rulings]
    return sorted(range(len(rulings)), key=places.__getitem__)


def _own_labels(ruling: Ruling, earlier: int) -> Iterator[tuple[str, str]]:
    row = ruling.row
    if row.text:
        yield "words", "one" if len(row.text.split()) == 1 else "several"
    yield "occurrence", _OCCURRENCES[min(earlier, len(_OCCURRENCES) - 1)]
    if earlier:
        yield "occurrence", "recurring"
    yield "gold", "composite" if len(ruling.parts) > 1 else "simple"
    if row.type:
        yield "type", row.type
    if row.evidence.get("group") not in (None, row.type):
        yield "group", str(row.evidence["group"])


def _training_labels(ruling: Ruling, training: Training) -> Iterator[tuple[str, str]]:
    times = min(max(training.concepts[each] for each in part) for part in ruling.parts)
    yield "concept", "seen in training" if times else "unseen"
    if times:
        yield "frequency", f"long tail (1 to {LONG_TAIL})" if times <= LONG_TAIL else "frequent"
    yield "mention", "also in training" if key(ruling.row.text) in training.keys else "new"


def _example_labels(ruling: Ruling) -> Iterator[tuple[str, str]]:
    """Whether the judge was shown this very mention as an example."""
    evidence: Any = ruling.row.evidence
    try:
        shown = {key(example["term"]) for example in evidence["tools"]["judge"]["examples"]}
        is_among = key(evidence["term"]) in shown
    except (LookupError, TypeError, AttributeError):
        return
    yield "examples shown", "with the mention" if is_among else "without it"


def _names(concept_id: str, scorer: Scorer) -> tuple[set[str], int] | None:
    concept = scorer.kb.concept(concept_id) if scorer.kb else None
    if concept is None:
        return None
    keys = {key(concept.name), *(key(alias.text) for alias in concept.aliases)}
    return keys, len(concept.aliases)


def copied_errors(rulings: Sequence[Ruling]) -> tuple[list[bool], list[bool]]:
    """Mark the mentions that repeat their concept's first wrong answer, and all that follow one."""
    repeats, follows = [False] * len(rulings), [False] * len(rulings)
    first_wrong: dict[tuple[int, frozenset[Ids]], Ids] = {}
    for n in _in_text_order(rulings):
        ruling, concept = rulings[n], (rulings[n].row.unit, rulings[n].parts)
        if concept in first_wrong:
            follows[n], repeats[n] = True, ruling.answer == first_wrong[concept]
        elif ruling.answer and not ruling.is_right:
            first_wrong[concept] = ruling.answer
    return repeats, follows
