import json

import pytest

from tests.helpers import annotated, first_ids
from tests.scripted import completion, error, pick, shown


def call(name, arguments=None):
    return completion(calls=[(name, arguments or {})])


def results(request):
    return [json.loads(m["content"]) for m in request["messages"][2:] if m["role"] != "assistant"]


def test_every_tool_works_and_every_call_is_in_the_evidence(judged, server, profile):
    server.replies(
        call("search_concepts", {"query": "hepatopathy"}),
        call("read_concept", {"id": "EX:1"}),
        completion(calls=[("similar_examples", {}), ("read_memory", {})]),
        call("ask_judge"),
        pick("EX:1"),
        call("submit", {"id": "OMIM:277900"}),
    )
    _, link = judged(policy="planner", profile=profile).link(
        annotated("[Cisplatin], [snifling gut]")
    )
    found, concept, examples, memory, opinion = results(server.requests[-1])
    assert found[0]["id"] == opinion[0]["id"] == "EX:1"
    assert [child["name"] for child in concept["children"]] == [
        "Wilson disease",
        "Copper toxicosis",
    ]
    assert (examples[0]["mention"], memory[0]["id"]) == ("sniffles", "EX:21")
    assert "EX:1" in shown(server.requests[4])
    assert [c.id for c in link.candidates[:2]] == ["EX:2", "EX:1"]
    assert link.evidence["decided_by"] == "planner"
    assert [each["tool"] for each in link.evidence["tools"]["planner"]["calls"]] == [
        *(
            "search_concepts",
            "read_concept",
            "similar_examples",
            "read_memory",
            "ask_judge",
            "submit",
        )
    ]


def test_only_the_tools_at_hand_are_offered(judged, server):
    server.replies(call("submit", {"id": "none"}))
    assert judged(policy="planner", tools="lexical,ranker").lookup("MI").ids == ()
    offered = [tool["function"]["name"] for tool in server.requests[0]["tools"]]
    assert offered == ["search_concepts", "read_concept", "ask_judge", "submit"]


@pytest.mark.parametrize(
    ("mistake", "complaint"),
    [
        (call("delete_files"), "no tool named 'delete_files'"),
        (call("search_concepts", {"q": "x"}), "Bad arguments"),
        (call("search_concepts", '{"query": '), "Invalid JSON"),
        (completion("I think that it is the heart."), "That was prose"),
        (call("read_concept", '{ "id":"ex:7" }'), "made this call already"),
        (call("submit", {"id": "EX:999"}), "no concept 'EX:999'"),
        (call("submit", {"id": "EX:21"}), "not in the mention's group"),
    ],
)
def test_a_mistake_goes_back_to_the_model(judged, server, mistake, complaint):
    server.replies(call("read_concept", {"id": "EX:7"}), mistake, call("submit", {"id": "EX:7"}))
    linker = judged(policy="planner")
    link = linker.lookup("MI", type="DISO")
    assert complaint in results(server.requests[2])[-1]["error"]
    assert complaint in link.evidence["tools"]["planner"]["calls"][1]["error"]
    assert (link.ids, linker.failures) == (("EX:7",), 0)
    for message in server.requests[2]["messages"]:
        for each in message.get("tool_calls", ()):
            assert isinstance(json.loads(each["function"]["arguments"]), dict)


def test_at_the_bound_the_gathered_rankings_are_fused(judged, server):
    server.replies(call("search_concepts", {"query": "insufficiency"}))
    link = judged(policy="planner", steps=3).lookup("MI")
    assert len(server.requests) == 3
    assert (link.ids, link.evidence["tools"]["planner"]["stopped"]) == (("EX:7",), "step limit")


def test_the_judge_can_be_asked_again_after_a_search(judged, server):
    search = call("search_concepts", {"query": "renal failure"})
    server.replies(call("ask_judge"), pick("none"), search, call("ask_judge"), pick("EX:10"))
    assert judged(policy="planner", steps=3).lookup("MI").ids == ("EX:10",)


def test_a_failed_call_keeps_the_fused_answer(judged, server):
    server.replies(error(400, "no"))
    linker = judged(policy="planner")
    assert (linker.lookup("MI").ids, linker.failures) == (("EX:6",), 1)


def test_a_long_exchange_is_kept_inside_the_window(judged, server):
    names = ["syndrome", "disease", "copper", "tumor", "mitral"]
    searches = [call("search_concepts", {"query": name}) for name in names]
    server.replies(*searches, call("submit", {"id": "EX:7"}))
    assert judged(policy="planner", llm_context=2000).lookup("MI").ids == ("EX:7",)
    assert results(server.requests[-1])[0] == "Left out for room."


def test_documents_plan_together_and_a_rerun_is_free(judged, server):
    def script(request):
        if len(request["messages"]) == 2:
            return call("read_memory")
        return call("submit", {"id": shown(request)[1]})

    server.script = script
    documents = [
        annotated("[MI] and [MI]"),
        annotated("[copper overload]"),
        annotated("[cisplatin]"),
    ]
    runs = [list(judged(policy="planner").stream(documents)) for _ in range(2)]
    assert [len(request["messages"]) for request in server.requests] == [2, 2, 4, 4]
    assert [first_ids(linked.links) for linked in runs[0]] == [["EX:7"] * 2, ["EX:2"], ["EX:21"]]
    assert runs[0] == runs[1]
