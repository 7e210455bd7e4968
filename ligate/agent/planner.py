"""The planner: an LLM calls tools about each doubtful mention, a round at a time."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, takewhile
from typing import Any, TypedDict

from ligate.agent.fusion import Fusion
from ligate.llm.client import Llm, Question
from ligate.llm.protocol import NONE, Json, Reply, Request, opening
from ligate.prompts import as_data
from ligate.records import Candidate
from ligate.tools import actions
from ligate.tools.actions import Action, BadCall
from ligate.tools.briefing import (
    DETAILS,
    SHOWN,
    Briefing,
    Case,
    concept_page,
    known,
    listing,
    named,
    remembered,
)
from ligate.tools.contract import FUSED, Query, Ranking, Tool
from ligate.tools.judge import Searcher

PLANNER, SEARCH = "planner", "search"

REPLY_TOKENS = 256
CALLS_PER_REPLY = 4
_PROSE = "That was prose. Reply with a tool call, and end with submit."
_CONSULTS = {"judge": actions.AskJudge, "generator": actions.RunGenerator}


class Dialogue(TypedDict):
    """One mention's exchange with the planner, as plain data."""

    #: The ids that the first message shows.
    opening: list[str]
    #: Each reply's calls, as {"tool", "arguments"}, and then with a "result" or an "error".
    turns: list[list[Json]]
    #: The candidates of each search.
    searches: list[list[list[Any]]]
    #: How it ended, as notes for the evidence. Empty while it goes on.
    end: Json


@dataclass(frozen=True)
class Planner:
    """`plan` gets the next calls, and `act` carries them out, both for a batch of mentions."""

    llm: Llm
    briefing: Briefing
    search: Searcher
    fusion: Fusion
    consultants: Sequence[Tool]
    has_memory: bool
    steps: int

    def open(self, query: Query) -> Dialogue:
        shown = [candidate.id for candidate in query.rankings[FUSED].candidates[:SHOWN]]
        return {"opening": shown, "turns": [], "searches": [], "end": {}}

    def plan(self, pairs: Sequence[tuple[Query, Dialogue]]) -> None:
        answers = self.llm.ask([Question(partial(self._drafts, *pair), _calls) for pair in pairs])
        for (_, dialogue), answer in zip(pairs, answers, strict=True):
            if answer.value is not None:
                dialogue["turns"].append([dict(call) for call in answer.value["calls"]])
            else:
                dialogue["end"] = (
                    {"error": answer.error} if answer.error else {"skipped": answer.skipped}
                )

    def act(self, pairs: Sequence[tuple[Query, Dialogue]]) -> None:
        waiting: dict[str, list[tuple[Query, Json]]] = {tool.name: [] for tool in self.consultants}
        for query, dialogue in pairs:
            for call in dialogue["turns"][-1]:
                try:
                    action = self._parse(call, dialogue)
                    if tool := next(
                        (t for t, kind in _CONSULTS.items() if type(action) is kind), None
                    ):
                        waiting[tool].append((query, call))
                    else:
                        call["result"] = self._carry_out(action, query, dialogue)
                except BadCall as fault:
                    call["error"] = str(fault)
            if not dialogue["end"] and len(dialogue["turns"]) == self.steps:
                dialogue["end"] = {"stopped": "step limit"}
        for consultant in self.consultants:
            self._consult(consultant, waiting[consultant.name])

    def verdict(self, dialogue: Dialogue) -> Ranking:
        """What was submitted, with every call for the evidence."""
        notes = dict(dialogue["end"])
        error, submitted = notes.pop("error", ""), notes.pop("submitted", None)
        notes["calls"] = [
            call | ({"result": _ids_in(call["result"])} if "result" in call else {})
            for turn in dialogue["turns"]
            for call in turn or [{"tool": None, "error": _PROSE}]
        ]
        candidates = [Candidate(submitted[0], submitted[1], 1.0)] if submitted else []
        return Ranking(candidates, notes, error, rejects=submitted == [])

    @property
    def _offered(self) -> list[type[Action]]:
        return [
            actions.SearchConcepts,
            actions.ReadConcept,
            *([actions.SimilarExamples] if self.briefing.examples else []),
            *(_CONSULTS[tool.name] for tool in self.consultants),
            *([actions.ReadMemory] if self.has_memory else []),
            actions.Submit,
        ]

    def _drafts(self, query: Query, dialogue: Dialogue) -> Iterator[Request]:
        """Shorten the first message, and after that leave the oldest results out."""
        system = self.briefing.prompts.render("planner", {"steps": self.steps})
        tools = [action.definition() for action in self._offered]
        case = Case(query, [Candidate(concept_id, "", 0) for concept_id in dialogue["opening"]])

        def request(message: str, forgotten: int) -> Request:
            messages = [*opening(system, message), *_history(dialogue, forgotten)]
            return Request(messages, REPLY_TOKENS, tools=tools)

        message = ""
        for message, _ in self.briefing.drafts(case):
            yield request(message, 0)
        for forgotten in range(1, len(dialogue["turns"]) + 1):
            yield request(message, forgotten)

    def _parse(self, call: Json, dialogue: Dialogue) -> Action:
        if dialogue["end"]:
            raise BadCall("An answer was submitted already.")
        action = actions.parse_call(call["tool"], call["arguments"], self._offered)
        call["arguments"] = action.model_dump_json()
        made = [*takewhile(lambda each: each is not call, chain(*dialogue["turns"]))]
        for earlier in reversed(made):
            if (earlier["tool"], earlier["arguments"].lower()) == (
                action.name,
                call["arguments"].lower(),
            ):
                raise BadCall("You made this call already. Make another, or submit.")
            is_search = earlier["tool"] == actions.SearchConcepts.name and "result" in earlier
            if is_search and isinstance(action, actions.AskJudge):
                break  # the judge has new candidates to see
        return action

    def _carry_out(self, action: Action, query: Query, dialogue: Dialogue) -> Any:
        kb = self.briefing.kb
        match action:
            case actions.SearchConcepts():
                [found] = self.search([(action.query, query)])
                dialogue["searches"].append([[*candidate] for candidate in found])
                every = {
                    str(n): Ranking([Candidate(*candidate) for candidate in each])
                    for n, each in enumerate(dialogue["searches"])
                }
                query.rankings[SEARCH] = Ranking(self.fusion(every, len(found) + SHOWN))
                return listing(kb, found)
            case actions.ReadConcept():
                return concept_page(kb, action.id)
            case actions.SimilarExamples():
                [examples] = self.briefing.nearest_examples([query])
                return [self.briefing.example(example, DETAILS[0]) for example in examples]
            case actions.Submit() if action.id.lower() == NONE:
                dialogue["end"] = {"submitted": []}
                return []
            case actions.Submit():
                concept = known(kb, action.id)
                if query.group and query.group not in concept.groups:
                    raise BadCall(f"{concept.id} is not in the mention's group, {query.group}.")
                dialogue["end"] = {"submitted": [concept.id, concept.name]}
                return named(kb, [concept.id])
            case _:
                return remembered(query, 3 * SHOWN)

    def _consult(self, tool: Tool, asked: list[tuple[Query, Json]]) -> None:
        if not asked:
            return
        for query, _ in asked:
            # Interleaved, so that the tool sees the searches' best beside the retrievers' best.
            found = {
                str(n): query.rankings.get(each, Ranking())
                for n, each in enumerate((FUSED, SEARCH))
            }
            query.rankings[FUSED] = Ranking(self.fusion(found, 5 * SHOWN))
        for (query, call), ranking in zip(asked, tool.rank([q for q, _ in asked]), strict=True):
            query.rankings[tool.name] = ranking
            if trouble := ranking.error or ranking.notes.get("skipped"):
                call["error"] = f"The {tool.name} gave no answer: {trouble}."
            else:
                call["result"] = listing(self.briefing.kb, ranking.candidates[:3])


def _calls(reply: Reply) -> Json:
    """Keep a reply's calls. Its prose may quote the document, and is neither used nor cached."""
    clean = [[part.encode(errors="replace").decode() for part in call] for call in reply.tool_calls]
    calls = [{"tool": name[:64], "arguments": arguments[:1000]} for name, arguments in clean]
    return {"calls": calls[:CALLS_PER_REPLY]}


def _history(dialogue: Dialogue, forgotten: int) -> Iterator[Json]:
    for step, turn in enumerate(dialogue["turns"]):
        if not turn:
            yield {"role": "assistant", "content": "(no tool call)"}
            yield {"role": "user", "content": as_data({"error": _PROSE})}
            continue
        # Made here, so that a rerun's requests are the same. Mistral wants nine characters.
        ids = [f"call{step:03}{n:02}" for n in range(len(turn))]
        calls = [
            {"id": i, "type": "function", "function": {"name": c["tool"], "arguments": _object(c)}}
            for i, c in zip(ids, turn, strict=True)
        ]
        yield {"role": "assistant", "content": "", "tool_calls": calls}
        for call_id, call in zip(ids, turn, strict=True):
            result = "Left out for room." if step < forgotten else call.get("result")
            content = as_data({"error": call["error"]} if "error" in call else result)
            yield {"role": "tool", "tool_call_id": call_id, "content": content}


def _object(call: Json) -> str:
    """Servers refuse a history whose arguments are not a JSON object."""
    try:
        return as_data(given) if isinstance(given := json.loads(call["arguments"]), dict) else "{}"
    except (ValueError, RecursionError):
        return "{}"


def _ids_in(result: Any) -> list[str]:
    entries = result if isinstance(result, list) else [result]
    return [concept["id"] for entry in entries for concept in entry.get("concepts", [entry])]
