import threading
import time

import pytest

from ligate.llm import BackendUnusable, remote
from tests.helpers import annotated, jsonl, parsed
from tests.scripted import ScriptedServer, completion, error, pick, prompt

ONE = jsonl(annotated("An [MI]."))
MANY = jsonl(*(annotated(f"Case {n}: [MI], [p53].") for n in range(600)))


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(remote, "_FIRST_WAIT", 0.001)


@pytest.mark.parametrize(
    ("reply", "requests", "cause"),
    [
        (error(429, "slow down"), 4, "429 (slow down)"),
        (error(429, headers={"Retry-After": "3600"}), 1, "429"),
        ((502, "<html>Bad gateway</html>"), 4, "502 (an HTML page)"),
        ((200, "<html>Log in</html>"), 4, "not JSON"),
        ((200, "{cut", {"Content-Type": "application/json"}), 4, "not JSON"),
        ((200, {"choices": []}), 4, "no choices"),
        ((200, {"choices": None}), 4, "no choices"),
        (None, 4, "dropped the connection"),
        (completion(refusal="No."), 1, "refused"),
        (completion(finish="content_filter"), 1, "refused"),
        (error(400, "filtered", code="content_filter"), 1, "400 (filtered)"),
        (completion('{"choice": "EX', finish="length"), 1, "cut off"),
        (completion('{"choice": "EX'), 1, "not a whole JSON object"),
        (completion({"answer": "EX:7"}), 1, "does not follow the schema"),
    ],
)
def test_a_failed_call_keeps_the_fused_answer(cli, llm_flags, server, reply, requests, cause):
    server.replies(reply)
    result = cli("link", "-", *llm_flags, stdin=ONE, status=3)
    [mention] = parsed(result.stdout)[0]["mentions"]
    assert (mention["ids"], len(server.requests)) == (["EX:6"], requests)
    assert cause in mention["evidence"]["tools"]["judge"]["error"]
    assert "1 failures" in result.stderr
    server.replies(pick("EX:7"))  # a failure is not cached
    assert parsed(cli("link", "-", *llm_flags, stdin=ONE).stdout)[0]["mentions"][0]["ids"] == [
        "EX:7"
    ]


def test_a_time_out(judged, server):
    released = threading.Event()
    server.script = lambda request: released.wait(10) and None
    link = judged(llm_timeout=0.2).lookup("MI")
    released.set()
    assert "timed out after 0.2 s" in link.evidence["tools"]["judge"]["error"]


@pytest.mark.parametrize("header", [{"Retry-After": "0.3"}, {"retry-after-ms": "300"}])
def test_retry_after_is_obeyed(judged, server, header):
    times = []

    def script(request):
        times.append(time.monotonic())
        return error(429, headers=header) if len(times) == 1 else pick("EX:7")

    server.script = script
    assert judged().lookup("MI").ids == ("EX:7",)
    assert times[1] - times[0] >= 0.3


@pytest.mark.parametrize(
    ("reply", "status", "remedy"),
    [
        (error(401, "bad key"), 2, "--llm-key-env"),
        (error(400, "invalid model ID"), 2, "Check the model's name (m)"),
        (error(400, "'json_schema' is not supported with this model"), 2, "under a JSON schema"),
        (error(404, "no such model"), 2, "Check the model's name (m)"),
        (error(429, type="insufficient_quota", code="credit_balance_exhausted"), 1, "Add credit"),
    ],
)
def test_a_hopeless_run_stops_and_keeps_its_work(
    cli, llm_flags, server, tmp_path, reply, status, remedy
):
    server.replies(*[pick("EX:7")] * 5, reply)
    out = tmp_path / "out.jsonl"
    result = cli("link", "-", *llm_flags, "--out", out, stdin=MANY, status=status)
    assert remedy in result.stderr and "not complete" in result.stderr
    assert len(server.requests) <= 5 + 8
    deciders = [d["mentions"][0]["evidence"]["decided_by"] for d in parsed(out.read_text())]
    assert deciders.count("judge") == 5


def test_a_dead_server_stops_the_run(judged):
    with ScriptedServer() as gone:
        linker = judged(llm_url=gone.url)
    with pytest.raises(BackendUnusable, match=r"cannot be reached\. Start the server"):
        linker.lookup("MI")


def test_a_server_that_always_fails_is_left_alone(cli, llm_flags, server):
    server.replies(error(500))
    result = cli("link", "-", *llm_flags, stdin=MANY, status=3)
    assert len(parsed(result.stdout)) == 600
    assert len(server.requests) <= 4 * (16 + 8)
    assert "calls in a row failed" in result.stderr


@pytest.mark.parametrize(
    "overflow",
    [
        error(400, "too many", type="exceed_context_size_error", n_ctx=1024),
        error(400, "This model's maximum context length is 1024 tokens."),
        pick("EX:6", prompt_tokens=1024),  # as Ollama cuts a prompt, without a word
    ],
)
def test_a_prompt_that_was_too_long_is_sent_shorter(judged, server, profile, overflow):
    server.replies(overflow, pick("EX:7"))
    document = annotated("1234567890 " * 32 + "[MI]" + " 1234567890" * 32)
    for _ in range(2):
        linker = judged(profile=profile, gate=1)
        assert (linker.link(document)[0].evidence["decided_by"], linker.failures) == ("judge", 0)
    first, second = map(prompt, server.requests)
    assert len(second) < len(first)
