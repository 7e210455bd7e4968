"""Real models, far too small to judge well. These test that the parts fit, not the answers."""

import os
import shutil
import socket
import subprocess
import sys
import time
from importlib.util import find_spec
from urllib.request import ProxyHandler, build_opener

import pytest
from platformdirs import user_cache_path

from ligate import Linker
from ligate.hub import model_folder
from tests.helpers import ROOT, annotated

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"
CALLS_TOOLS = "HuggingFaceTB/SmolLM2-360M-Instruct"
DOCUMENT = annotated("The valve leaked, and echocardiography showed [MI].")


@pytest.fixture(scope="module")
def llama_server():
    helpers = ROOT.parent / "shared" / "llm-server"
    if not shutil.which("llama-server") or not helpers.is_dir():
        pytest.skip("needs llama.cpp on the PATH, and the GGUF converter in ../shared/llm-server")
    weights = user_cache_path("ligate-tests", ensure_exists=True) / "smollm2-360m-q8.gguf"
    if not weights.exists():
        half, partial = weights.with_suffix(".f16"), weights.with_suffix(".partial")
        convert = [sys.executable, helpers / "to_gguf.py", model_folder(CALLS_TOOLS, ""), half]
        subprocess.run(convert, check=True)
        subprocess.run(["llama-quantize", half, partial, "Q8_0"], check=True)
        half.unlink()
        partial.rename(weights)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["llama-server", "-m", weights, "--host", "127.0.0.1", "--port", str(port)]
    command += ["-c", "2048", "-np", "1", "--chat-template-file", helpers / "tools.jinja"]
    with subprocess.Popen(command) as process:
        try:
            for _ in range(300):
                try:
                    build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/health").close()
                    break
                except OSError:
                    time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


@pytest.fixture(scope="module", params=["llama.cpp", "your server", "hf", "vllm"])
def llm(request):
    if request.param == "llama.cpp":
        return {"llm": "openai:smol", "llm_url": request.getfixturevalue("llama_server")}
    if request.param == "your server":
        if "LIGATE_TEST_SERVER" not in os.environ:
            pytest.skip("opt in with LIGATE_TEST_SERVER='MODEL URL', for Ollama or vLLM")
        model, url = os.environ["LIGATE_TEST_SERVER"].split()
        return {"llm": f"openai:{model}", "llm_url": url}
    if request.param == "vllm" and not find_spec("vllm"):
        pytest.skip("opt in by installing vLLM")
    return {"llm": f"{request.param}:{TINY}"}


def test_the_judge(kb, llm):
    linker = Linker.load(kb, no_cache=True, **llm)
    [link] = linker.link(DOCUMENT)
    assert (linker.failures, link.evidence["decided_by"]) == (0, "judge"), link.evidence
    assert all(kb.concept(concept_id) for concept_id in link.ids)
    assert linker.usage.prompt_tokens > 200 and linker.usage.completion_tokens > 5


def test_the_planner(kb, llm):
    linker = Linker.load(kb, no_cache=True, policy="planner", steps=2, **llm)
    [link] = linker.link(DOCUMENT)
    said = link.evidence["tools"]["planner"]
    assert linker.failures == 0, link.evidence
    assert link.evidence["decided_by"] == "planner" or said["stopped"] == "step limit"
    assert said["calls"] and all("result" in call or "error" in call for call in said["calls"])


def test_llama_cpp_ranks_and_makes_a_real_tool_call(kb, llama_server, write):
    settings = {"llm": "openai:smol", "llm_url": llama_server, "no_cache": True}
    ranked = Linker.load(kb, task="rank", **settings).link(DOCUMENT)[0]
    assert ranked.evidence["decided_by"] == "judge", ranked.evidence
    write("prompts/planner.jinja", "")  # a model this small calls a tool only on the barest prompt
    folder = write("prompts/mention.jinja", "Search for heart attack.").parent
    [link] = Linker.load(kb, policy="planner", steps=1, prompts=folder, **settings).link(DOCUMENT)
    call = link.evidence["tools"]["planner"]["calls"][0]
    assert (call["tool"], call["result"][0]) == ("search_concepts", "EX:6")


def test_llama_cpps_own_overflow_error_leads_to_a_shorter_prompt(kb, llama_server, caplog):
    settings = {"llm": "openai:smol", "llm_url": llama_server, "no_cache": True}
    linker = Linker.load(kb, context_words=2000, llm_context=50_000, **settings)
    [link] = linker.link(annotated("1234567 " * 300 + "[MI]"))
    assert link.evidence["decided_by"] == "judge"
    assert "--llm-context 2048" in caplog.text


def test_a_local_model_ranks_every_candidate_by_its_probability(kb):
    from transformers import AutoModelForCausalLM

    from ligate.llm import Request
    from ligate.llm.hf import TransformersBackend

    backend, options = TransformersBackend(TINY, "cpu"), ["A", "B", "C", "none"]
    model = AutoModelForCausalLM.from_pretrained(backend.folder, dtype="float32")
    schema = {"properties": {"choice": {"type": "string", "enum": options}}}
    for animal in ("barks", "meows", "meows"):  # the later prompts start from the cache
        messages = [{"role": "user", "content": f"A. cat B. dog C. fish. Which one {animal}?"}]
        text = backend.tokenizer.apply_chat_template(
            messages, tokenize=False, add_generation_prompt=True
        )
        logits = model(**backend.tokenizer(text + '{"choice": "', return_tensors="pt")).logits[
            0, -1
        ]
        expected = logits[backend.tokenizer.convert_tokens_to_ids(options)].softmax(0).tolist()
        shares = backend.complete(Request(messages, 64, schema)).probabilities["choice"]
        assert list(shares.values()) == pytest.approx(expected, abs=1e-4)

    link = Linker.load(kb, llm=backend, no_cache=True, preset="disambiguator").lookup("syndrome")
    assert len(link.evidence["tools"]["judge"]["top"]) == 3
