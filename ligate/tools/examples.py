"""Example retrieval: what the annotated documents of a profile say about a mention."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache, partial

from ligate.kb.encoder import Encoder
from ligate.kb.profile import Example, Profile, marked
from ligate.kb.store import KnowledgeBase
from ligate.records import Candidate, Concept
from ligate.text import STOP_WORDS, Context, key, stems
from ligate.tools.contract import Query, Ranking, best_first

_ALIKE = 0.8
_SHORTLIST = 10  # examples fetched for each one wanted


class Examples:
    """Votes for the concepts that the same term was given, and fetches similar examples."""

    name = "examples"

    def __init__(
        self, profile: Profile, kb: KnowledgeBase, encoder: Encoder | None, species: Sequence[str]
    ) -> None:
        self._profile, self._kb, self._encoder, self._species = profile, kb, encoder, species
        self._votes = lru_cache(maxsize=10_000)(self._count_votes)
        self._like = lru_cache(maxsize=2_000)(self._search_terms)

    def rank(self, queries: Sequence[Query]) -> list[Ranking]:
        return [self._votes(key(query.term), query.group) for query in queries]

    def composite(self, query: Query) -> Sequence[str]:
        """The several ids of the mention's term, or of the example that its best match is."""
        said = query.rankings
        if not said[self.name].candidates:
            for match in said["lexical"].candidates[:1]:
                if match.score >= _ALIKE and match.id == said["ranker"].candidates[0].id:
                    return self._votes(key(match.alias), query.group).composite
        return said[self.name].composite

    def _count_votes(self, term_key: str, group: str | None) -> Ranking:
        # A document votes once, however often it repeats the term.
        examples = self._profile.with_key(term_key)
        ballots = {(e.document, tuple(sorted(e.ids))) for e in examples if e.ids}
        votes: Counter[str] = Counter()
        for _, ids in sorted(ballots):
            votes.update(dict.fromkeys(ids, 1 / len(ids)))
        candidates = [
            Candidate(concept.id, concept.name, round(count / (len(ballots) + 0.5), 4))
            for concept_id, count in votes.items()
            if (concept := self._kb.concept(concept_id)) and self._fits(concept, group)
        ]
        if not candidates:
            return Ranking()
        [(usual, _)] = Counter(ids for _, ids in sorted(ballots)).most_common(1)
        composite = usual if len(usual) > 1 else ()
        return Ranking(best_first(candidates), {"documents": len(ballots)}, composite=composite)

    def _fits(self, concept: Concept, group: str | None) -> bool:
        is_allowed = not (self._species and concept.species) or concept.species in self._species
        return is_allowed and (not group or group in concept.groups)

    def nearest(self, queries: Sequence[Query], k: int) -> list[list[Example]]:
        """Give each mention its `k` nearest examples."""
        if not queries or not k:
            return [[] for _ in queries]
        contexts = [
            Context.around(q.document.text, q.mention.start, q.mention.end) for q in queries
        ]
        if self._encoder:
            vectors = [*self._encoder.encode([*map(marked, contexts)])]
            found = self._profile.contexts.search(vectors, k * _SHORTLIST, None)
            return [_varied(self._profile.fetch(rows.tolist()), k) for rows, _ in found]
        return [
            _varied(sorted(near, key=partial(_distance, _content_words(context), near)), k)
            for context, near in zip(
                contexts, (self._like(q.term, k) for q in queries), strict=True
            )
        ]

    def _search_terms(self, term: str, k: int) -> dict[Example, float]:
        [(rows, cosines)] = self._profile.terms.search([stems(term)], k * _SHORTLIST, None)
        examples = self._profile.fetch(rows[: k * _SHORTLIST].tolist())
        return dict(zip(examples, cosines.tolist(), strict=False))


def _distance(words: set[str], likeness: dict[Example, float], example: Example) -> float:
    """The likeness of the terms decides, and the words around them break near ties."""
    other = _content_words(example.context)
    shared = len(words & other)
    return -likeness[example] - 0.2 * shared / max(1, len(words) + len(other) - shared)


@lru_cache(maxsize=8192)
def _content_words(context: Context) -> set[str]:
    return set(f"{context.before} {context.after}".lower().split()) - STOP_WORDS


def _varied(examples: Sequence[Example], k: int) -> list[Example]:
    """Take the nearest, but repeat a term with its ids only where there are too few others."""
    seen: Counter[tuple[str, tuple[str, ...]]] = Counter()
    repeats = []
    for example in examples:
        lesson = example.term.casefold(), example.ids
        repeats.append(seen[lesson])
        seen[lesson] += 1
    return [examples[n] for n in sorted(range(len(examples)), key=repeats.__getitem__)[:k]]
