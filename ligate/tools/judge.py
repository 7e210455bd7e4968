"""The LLM judge: it chooses among a mention's candidates, or proposes a name to search for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ligate.llm.client import Answer, Llm, Question
from ligate.llm.protocol import NONE, CallFailed, Json, Reply, Request, json_object, opening
from ligate.records import Candidate
from ligate.tools.briefing import LETTERS, Briefing, Case
from ligate.tools.contract import FUSED, Query, Ranking

#: Searches the KB for a name, within the group of the query that it is for.
Searcher = Callable[[Sequence[tuple[str, Query]]], list[list[Candidate]]]

RELATIONS = ("exact", "broader", "narrower")
REPLY_TOKENS = {"pick": 128, "rank": 256, "reason": 512}
_INEXACT = 0.8  # a pick that is broader or narrower is less often the curator's
_LONGEST_NAME = 200


@dataclass(frozen=True)
class Judge:
    """`searches` bounds how often a proposed name is searched for and judged in its turn."""

    llm: Llm
    briefing: Briefing
    search: Searcher
    task: str
    candidates: int
    searches: int
    may_reject: bool
    name = "judge"

    def rank(self, queries: Sequence[Query]) -> list[Ranking]:
        rankings = [Ranking() for _ in queries]
        # A run that is stopping should not wait for contexts to be encoded.
        examples = self.briefing.nearest_examples(queries, skip=self.llm.is_unusable)
        cases = {
            n: Case(query, query.rankings[FUSED].candidates[: self.candidates], shown)
            for n, (query, shown) in enumerate(zip(queries, examples, strict=True))
            if query.rankings[FUSED].candidates or self.searches
        }
        while cases:
            answers = self.llm.ask([*map(self._question, cases.values())])
            retries = {}
            for (n, case), answer in zip(cases.items(), answers, strict=True):
                name = answer.value["search"] if answer.value else ""
                if name and name not in case.searched and len(case.searched) < self.searches:
                    case = retries[n] = replace(case, searched=(*case.searched, name))
                rankings[n] = _ranking(case, answer)
            found = self.search([(case.searched[-1], case.query) for case in retries.values()])
            cases = {
                n: replace(case, candidates=candidates[: self.candidates])
                for (n, case), candidates in zip(retries.items(), found, strict=True)
                if candidates
            }
        return rankings

    def _question(self, case: Case) -> Question:
        return Question(partial(self._drafts, case), partial(self._check, case))

    def _drafts(self, case: Case) -> Iterator[Request]:
        lettered = self.llm.reads_options
        # The probabilities of one pick rank all the candidates already.
        task = "pick" if lettered and self.task == "rank" else self.task
        settings = {"task": task, "lettered": lettered, "may_reject": self.may_reject}
        # The instructions stay the same after a search, and so does the server's cached prefix.
        system = self.briefing.prompts.render("judge", settings | {"may_search": self.searches > 0})
        for message, ids in self.briefing.drafts(case, lettered=lettered):
            options = [*LETTERS[: len(ids)]] if lettered else ids
            yield Request(opening(system, message), REPLY_TOKENS[task], self._schema(task, options))

    def _schema(self, task: str, options: list[str]) -> Json:
        """Only the keywords that OpenAI's and Azure's strict modes both allow."""
        fields: Json = {"reasoning": {"type": "string"}} if task == "reason" else {}
        if task == "rank":
            fields["ranking"] = {"type": "array", "items": _one_of(options or [NONE])}
        else:
            fields["choice"] = _one_of([*options, NONE] if self.may_reject else options)
        fields["relation"] = _one_of(RELATIONS)
        if self.searches:
            fields["search"] = {"type": ["string", "null"]}
        return {
            "type": "object",
            "properties": fields,
            "required": [*fields],
            "additionalProperties": False,
        }

    def _check(self, case: Case, reply: Reply) -> Json:
        """Keep only what is needed of a reply. Some servers ignore the schema, so trust none."""
        said = json_object(reply.text)
        if shares := reply.probabilities.get("choice"):
            ids = dict(zip(LETTERS, (candidate.id for candidate in case.candidates), strict=False))
            ranked = sorted((-share, ids[each]) for each, share in shares.items() if each in ids)
            scored = [] if said["choice"] == NONE else [[i, -share] for share, i in ranked]
        else:
            chosen = said.get("ranking", [said.get("choice", False)])
            if not isinstance(chosen, list):
                raise CallFailed("the reply does not follow the schema")
            picks = dict.fromkeys(self._candidate(case, each) for each in chosen)
            scored = [[i, 1 / rank] for rank, i in enumerate(filter(None, picks), 1)]
        answer = {
            "ids": scored,
            "search": "" if scored else _text(said.get("search"), _LONGEST_NAME),
        }
        if scored and said.get("relation") in RELATIONS:
            answer["relation"] = said["relation"]
        if self.task == "reason":
            answer["reasoning"] = _text(said.get("reasoning"), 2000)
        return answer

    def _candidate(self, case: Case, choice: Any) -> str | None:
        if choice is None or (isinstance(choice, str) and choice.lower() == NONE):
            return None
        if type(choice) not in (str, int):
            raise CallFailed("the reply does not follow the schema")
        spelled = _text(str(choice), 100)
        meant = self.briefing.kb.resolve(spelled)
        for candidate in case.candidates:
            if candidate.id in meant:
                return candidate.id
        raise CallFailed(f"the reply's {spelled!r} is not one of the candidates")


def _one_of(options: Sequence[str]) -> Json:
    return {"type": "string", "enum": [*options]}


def _text(value: Any, limit: int) -> str:
    return value[:limit].encode(errors="replace").decode().strip() if isinstance(value, str) else ""


def _ranking(case: Case, answer: Answer) -> Ranking:
    notes: Json = {"searched": [*case.searched]} if case.searched else {}
    if case.examples:
        notes["examples"] = [{"term": e.term, "ids": [*e.ids]} for e in case.examples]
    if answer.value is None:
        return Ranking(
            (), notes | ({"skipped": answer.skipped} if answer.skipped else {}), answer.error
        )
    notes |= {key: answer.value[key] for key in ("relation", "reasoning") if key in answer.value}
    names = {candidate.id: candidate.name for candidate in case.candidates}
    fit = 1.0 if notes.get("relation") == "exact" else _INEXACT
    candidates = [Candidate(i, names[i], fit * share) for i, share in answer.value["ids"]]
    return Ranking(candidates, notes, rejects=not candidates)
