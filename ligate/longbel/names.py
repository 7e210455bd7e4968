"""The names that a generator may write for each concept, and the one closest to a mention."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from ligate.longbel.tokens import clean
from ligate.records import Concept


def unambiguous_names(
    concepts: Callable[[], Iterable[Concept]], *, lowered: bool
) -> Iterator[tuple[str, list[str]]]:
    """Yield each concept's id with the names that no other concept has, in two passes.

    Where its own name is shared, it gets that name with its species or its id, so no concept is
    lost. With `lowered`, a name keeps its capitals only where they tell concepts apart.
    """
    owners: Counter[int] = Counter()  # by hash, so that millions of names need not be held
    for concept in concepts():
        spellings = {form for text in _texts(concept) for form in _forms(text, lowered=lowered)}
        owners.update(map(hash, spellings | set(_with_species(concept, lowered=lowered))))

    def unique(forms: Iterable[str]) -> str | None:
        return next((form for form in forms if owners[hash(form)] == 1), None)

    for concept in concepts():
        own, *aliases = (unique(_forms(text, lowered=lowered)) for text in _texts(concept))
        own = own or unique(_with_species(concept, lowered=lowered))
        own = own or _forms(f"{concept.name} ({concept.id})", lowered=lowered)[0]
        yield concept.id, [*dict.fromkeys(filter(None, (own, *aliases)))]


def _texts(concept: Concept) -> list[str]:
    return [concept.name, *(alias.text for alias in concept.aliases if alias.scope == "exact")]


def _forms(text: str, *, lowered: bool) -> list[str]:
    text = " ".join(clean(text).split())
    # In a long name capitals are only a source's habit. In a symbol they mean something.
    return [text] if not lowered else [text.lower(), text] if " " not in text else [text.lower()]


def _with_species(concept: Concept, *, lowered: bool) -> list[str]:
    return _forms(f"{concept.name} ({concept.species})", lowered=lowered) if concept.species else []


def trigrams(text: str) -> Counter[str]:
    """The character trigrams within the words of a lower-cased text."""
    words = (f" {word} " for word in text.lower().split())
    return Counter(word[n : n + 3] for word in words for n in range(len(word) - 2))


def inverse_frequencies(counts: Mapping[str, int], names: int) -> dict[str, float]:
    return {gram: math.log((names + 1) / (count + 1)) + 1 for gram, count in counts.items()}


def closest(text: str, names: Sequence[str], idf: Mapping[str, float]) -> str:
    """The name with the highest TF-IDF cosine to a text; of equals, the first."""
    wanted = trigrams(text)

    def likeness(name: str) -> float:
        weights = {gram: count * idf.get(gram, 0) for gram, count in trigrams(name).items()}
        shared = sum(weight * wanted[gram] * idf.get(gram, 0) for gram, weight in weights.items())
        return round(shared / (math.hypot(*weights.values()) or 1), 9)

    return max(names, key=likeness)
