import asyncio
import json
import re
import threading

import pytest

from ligate.llm import CallFailed, Reply
from tests.helpers import annotated, jsonl, parsed
from tests.scripted import completion, pick

DOCUMENTS = [annotated(f"Mrs Confidential, case {n}, had an [MI].") for n in range(12)]
CORPUS = jsonl(*DOCUMENTS)


def test_a_rerun_is_free_and_the_same(cli, llm_flags, server):
    first, second = (cli("link", "-", *llm_flags, stdin=CORPUS) for _ in range(2))
    assert (len(server.requests), first.stdout) == (12, second.stdout)
    assert (
        "12 calls, 1,200 prompt and 120 completion tokens; 0 cache hits, 0 failures" in first.stderr
    )
    assert "0 calls" in second.stderr and "12 cache hits" in second.stderr


def test_the_cache_is_keyed_by_request_model_and_endpoint(judged, server):
    for change in ({}, {"llm": "openai:n"}, {"llm_url": server.url + "2"}, {"task": "reason"}):
        for _ in range(2):
            judged(**change).lookup("MI")
    assert len(server.requests) == 4


def test_the_cache_holds_no_document_text(judged, server, tmp_path):
    server.replies(completion('Mrs Confidential has {"choice": "EX:7", "why": "Confidential"}'))
    list(judged().stream(DOCUMENTS))
    stored = b"".join(file.read_bytes() for file in (tmp_path / "cache").iterdir())
    assert b"EX:7" in stored and b"Confidential" not in stored


def test_no_cache(cli, llm_flags, server, tmp_path):
    for _ in range(2):
        cli("lookup", "MI", *llm_flags, "--no-cache")
    assert len(server.requests) == 2 and not (tmp_path / "cache").exists()


def test_a_damaged_cache_is_named(cli, llm_flags, write):
    write("cache/answers-v1.sqlite", "not a database, whatever its name says" * 9)
    assert "--no-cache" in cli("lookup", "MI", *llm_flags, status=1).stderr


def test_a_dry_run_calls_nothing_and_bounds_the_real_run(cli, llm_flags, server, judged, tmp_path):
    out = tmp_path / "out.jsonl"
    result = cli(
        "link", "-", *llm_flags, "--dry-run", "--prices", "1,4", "--out", out, stdin=CORPUS
    )
    assert re.search(r"Likely: +12 calls.*cost.*\nAt most: 24 calls", result.stdout)
    assert server.requests == [] and not out.exists()
    server.replies(pick("none", search="tumor"))
    linker = judged()
    most = linker.estimate(DOCUMENTS).most
    list(linker.stream(DOCUMENTS))
    assert linker.usage.calls == most.calls
    assert linker.estimate(DOCUMENTS).likely.calls == 0


def test_repeats_count_once_in_a_dry_run_and_after_a_failure(judged, server):
    server.replies(pick("EX:999"))
    linker, document = judged(), annotated("[MI] " * 20)
    assert linker.estimate([document]).likely.calls == 1
    linker.link(document)
    assert (linker.usage.calls, linker.failures) == (1, 20)


def test_a_dry_run_of_a_hosted_model_needs_no_key(cli, kb):
    result = cli("link", "-", "--kb", kb.folder, "--llm", "openai:m", "--dry-run", stdin=CORPUS)
    assert "12 calls" in result.stdout and "leave this machine" not in result.stderr


@pytest.mark.parametrize(
    ("budget", "tokens"),
    [
        (["--max-calls", 5], 5 * 110),
        (["--max-tokens", 1200], 1200),
        (["--max-cost", 0.0012, "--prices", "1,1"], 1200),
    ],
)
def test_a_budget_is_spent_in_input_order_and_the_run_finishes(
    cli, llm_flags, server, budget, tokens
):
    result = cli("link", "-", *llm_flags, *budget, stdin=CORPUS)
    mentions = [document["mentions"][0] for document in parsed(result.stdout)]
    calls = len(server.requests)
    assert 2 < calls <= tokens / 110
    skipped = [mention["evidence"]["tools"]["judge"].get("skipped") for mention in mentions]
    assert skipped == [None] * calls + ["over budget"] * (12 - calls)
    assert all(mention["ids"] for mention in mentions)
    assert f"{12 - calls} distinct mention(s) went unjudged" in result.stderr


def test_money_needs_prices(cli, llm_flags):
    assert "--prices" in cli("lookup", "MI", *llm_flags, "--max-cost", 1, status=2).stderr


def test_requests_run_together_up_to_the_limit(judged, server):
    together, active, peak = threading.Barrier(4, timeout=10), [], []

    def script(request):
        active.append(request)
        together.wait()
        peak.append(len(active))
        active.remove(request)
        return pick("EX:7")

    server.script = script
    linker = judged(concurrency=4)
    list(linker.stream(DOCUMENTS))
    assert (max(peak), linker.usage.calls, linker.failures) == (4, 12, 0)


def test_sync_and_async_calls_work_inside_a_running_loop(judged, server):
    server.replies(pick("EX:7"))
    linker = judged()

    async def notebook_cell():
        awaited = await asyncio.gather(*map(linker.alink, DOCUMENTS[:3]))
        streamed = [linked.links async for linked in linker.astream(DOCUMENTS[3:6])]
        return [*awaited, *streamed, linker.link(DOCUMENTS[6])]

    assert [links[0].ids for links in asyncio.run(notebook_cell())] == [("EX:7",)] * 7


def test_a_back_end_of_your_own(judged):
    class Mine:
        name, context_window = "mine", 2000

        def complete(self, request):
            if "case 1," in request.messages[1]["content"]:
                raise CallFailed("out of tea")
            return Reply(json.dumps({"choice": request.schema["properties"]["choice"]["enum"][1]}))

    linker = judged(llm=Mine(), llm_url=None)
    good, bad = linker.stream(DOCUMENTS[:2])
    assert good.links[0].ids == ("EX:7",)
    assert bad.links[0].evidence["tools"]["judge"]["error"] == "out of tea"
    assert linker.usage.prompt_tokens > 100


def test_learn_has_a_dry_run(cli, curated, llm_flags, server, write, tmp_path):
    corpus = write("c.jsonl", jsonl(*curated))
    said = cli("learn", corpus, *llm_flags, "--out", tmp_path / "p", "--dry-run").stdout
    assert "Likely:  4 calls" in said and not server.requests and not (tmp_path / "p").exists()
