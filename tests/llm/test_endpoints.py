import json

import pytest

from ligate import InputError, Linker
from tests.scripted import ScriptedServer, completion, error, pick

KEY = "sk-very-secret"


def test_the_openai_key_goes_to_another_server_only_when_asked(judged, server, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway: {KEY}")
    judged().lookup("MI")
    assert KEY not in json.dumps(server.heads)
    judged(llm_key_env="OPENAI_API_KEY").lookup("p53")
    assert server.heads[-1][1]["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(("code", "status"), [(401, 2), (400, 3)])
def test_a_key_reaches_no_log_or_file(cli, llm_flags, server, monkeypatch, tmp_path, code, status):
    monkeypatch.setenv("MY_KEY", KEY)
    server.replies(error(code, f"Your key {KEY} is bad"))
    result = cli("lookup", "MI", *llm_flags, "--llm-key-env", "MY_KEY", status=status)
    assert KEY not in result.output
    assert all(KEY.encode() not in file.read_bytes() for file in (tmp_path / "cache").iterdir())
    assert KEY not in cli("lookup", "MI", *llm_flags, "--llm-key-env", KEY, status=2).output


def test_a_redirect_is_not_followed(judged, server):
    with ScriptedServer() as elsewhere:
        server.replies(error(307, headers={"Location": f"{elsewhere.url}/chat/completions"}))
        with pytest.raises(InputError, match="answered 307"):
            judged().lookup("MI")
        assert elsewhere.requests == []


def test_a_hosted_model_says_once_that_text_leaves(kb, judged, monkeypatch, caplog):
    judged().lookup("MI")
    assert caplog.messages == []
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    linker = Linker.load(kb, llm="openai:m", max_calls=0)  # so that nothing is really sent
    for _ in range(2):
        linker.link("No mention here.")
    [warning] = caplog.messages
    assert "will leave this machine for api.openai.com" in warning


@pytest.mark.parametrize(
    ("version", "path", "header"),
    [
        (None, "/openai/v1/chat/completions", "authorization"),
        (
            "2026-01-01",
            "/openai/deployments/mine/chat/completions?api-version=2026-01-01",
            "api-key",
        ),
    ],
)
def test_azure(judged, server, monkeypatch, version, path, header):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url.removesuffix("v1"))
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    if version:
        monkeypatch.setenv("OPENAI_API_VERSION", version)
    server.replies(pick("EX:7"))
    assert judged(llm="azure:mine", llm_url=None).lookup("MI").ids == ("EX:7",)
    assert (server.heads[0][0], server.requests[0]["model"]) == (path, "mine")
    assert KEY in server.heads[0][1][header]


def test_reasoning_models_get_their_own_parameters(judged, server):
    judged().lookup("MI")
    judged(llm="openai:gpt-5-mini", llm_effort="low").lookup("MI")
    plain, reasoning = server.requests
    assert {"temperature", "max_tokens"} <= set(plain) - set(reasoning)
    assert reasoning["reasoning_effort"] == "low" and reasoning["max_completion_tokens"] > 4000


def test_a_reasoning_model_under_another_name_is_found_out(judged, server):
    def script(request):
        if "temperature" in request:
            return error(400, "Unsupported value", param="temperature")
        if request.get("reasoning_effort") != "none":
            return error(400, "Function tools with reasoning_effort are not supported")
        return completion(calls=[("submit", {"id": "EX:7"})])

    server.script = script
    linker = judged(policy="planner")
    assert [linker.lookup(term).ids for term in ("MI", "livr")] == [("EX:7",)] * 2
    assert len(server.requests) == 4


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--llm", "gpt-4o"], "Write openai:MODEL"),
        (["--llm", "openai:m"], "OPENAI_API_KEY holds no key"),
        (["--llm", "azure:m"], "AZURE_OPENAI_ENDPOINT"),
        (["--llm", "openai:m", "--llm-url", "localhost:8080"], "not a web address"),
        (["--llm", "openai:m", "--llm-url", f"http://me:{KEY}@127.0.0.1/v1"], "holds a login"),
        (["--llm", "hf:m", "--llm-url", "http://127.0.0.1/v1"], "takes no --llm-url"),
        (["--policy", "planner"], "need an LLM"),
    ],
)
def test_bad_llm_options(cli, kb, flags, message):
    stderr = cli("lookup", "MI", "--kb", kb.folder, *flags, status=2).stderr
    assert message in stderr and KEY not in stderr
