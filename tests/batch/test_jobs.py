import signal
import sys

import numpy as np
import pytest

from ligate import KnowledgeBase, build_kb
from ligate.kb import indexing
from ligate.kb.encoder import Encoder
from tests.helpers import TERMS, parsed
from tests.scripted import pick, prompt, shown

on_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and resource limits")


def answer(request):
    return pick(shown(request)[len(prompt(request)) % 2])


@on_posix
@pytest.mark.parametrize(
    ("stop", "suffix", "more"),
    [("SIGINT", ".jsonl", []), ("SIGKILL", ".csv", ["--no-cache", "--max-calls", 250])],
)
def test_a_resumed_run_equals_an_unbroken_one_and_pays_once(
    cli, spawn, corpus, llm_flags, server, tmp_path, stop, suffix, more
):
    def command(name):
        own = ["--out", tmp_path / f"{name}{suffix}", "--cache-dir", tmp_path / f"{name}-cache"]
        return ["link", corpus, *llm_flags, "--concurrency", 1, *more, *own]

    def stopping(request):
        if len(server.requests) == 200:
            process.send_signal(getattr(signal, stop))
        return answer(request)

    server.script = answer
    cli(*command("whole"))
    calls, server.requests, server.script = len(server.requests), [], stopping
    process = spawn(*command("broken"))
    assert "Traceback" not in process.communicate()[1] and process.returncode
    assert "Finish it with --resume" in cli(*command("broken"), status=2).stderr
    changed = cli(*command("broken"), "--resume", "--top-k", 5, status=2).stderr
    assert "these have changed: --top-k" in changed
    assert f"{calls} calls" in cli(*command("broken"), "--resume").stderr
    assert (tmp_path / f"broken{suffix}").read_bytes() == (tmp_path / f"whole{suffix}").read_bytes()
    assert len(server.requests) <= calls + 1  # the one whose reply the kill cut off
    assert not [*tmp_path.glob("*.resume"), *tmp_path.glob("*.partial")]


@on_posix
def test_a_full_disk_loses_nothing(cli, spawn, corpus, kb, tmp_path):
    import resource

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    source = tmp_path / "in.jsonl"
    source.write_bytes(corpus.read_bytes())
    command = ["link", source, "--kb", kb.folder, "--out", tmp_path / "out.jsonl"]
    said = spawn(*command, preexec_fn=fill).communicate()[1]
    assert "File too large" in said and "--resume" in said and "Traceback" not in said
    source.write_bytes(corpus.read_bytes() + b'{"text": "cold"}\n')
    assert "these have changed: the inputs" in cli(*command, "--resume", status=2).stderr
    source.write_bytes(corpus.read_bytes())
    cli(*command, "--resume")
    assert (tmp_path / "out.jsonl").read_text() == cli(*command[:-2]).stdout


def test_workers_give_the_same_output_and_share_a_cache(cli, corpus, llm_flags, server):
    server.script = answer
    together = cli("link", corpus, *llm_flags, "--workers", 2)
    alone = cli("link", corpus, *llm_flags)
    assert together.stdout == alone.stdout
    assert (
        f"LLM: {len(server.requests)} calls" in together.stderr and "LLM: 0 calls" in alone.stderr
    )


def test_a_document_that_breaks_a_tool_does_not_end_the_job(cli, corpus, kb, write, tmp_path):
    tool = write(
        "fragile.py",
        "from ligate.tools import Ranking\n"
        "class Tool:\n"
        "    name = 'fragile'\n"
        "    def __init__(self, kb): pass\n"
        "    def rank(self, queries):\n"
        "        return [1 / (q.document.id != 'd77') and Ranking() for q in queries]\n",
    )
    flags = ["--tools", f"{tool}:Tool", "--on-error", "skip", "--out", tmp_path / "o.jsonl"]
    cli("link", corpus, "--kb", kb.folder, *flags, status=3)
    [bad] = parsed((tmp_path / "o.jsonl.rejected.jsonl").read_text())
    assert bad["source"].endswith("in.jsonl:78") and "ZeroDivisionError" in bad["reason"]
    assert len(parsed((tmp_path / "o.jsonl").read_text())) == 299


def test_two_processes_can_build_hpo_at_once(spawn, tmp_path):
    command = ["lookup", "seizure", "--kb", "hpo", "--encoder", "none", "--cache-dir", tmp_path]
    both = [spawn(*command, stdout=-1) for _ in range(2)]
    said = [process.communicate() for process in both]
    assert all("HP:0001250" in out for out, _ in said)
    assert sum("Building the hpo KB" in err for _, err in said) == 1


def test_embedding_goes_on_where_it_was_stopped(dense_kb, tmp_path, monkeypatch):
    encode, chunks = Encoder.encode_many, []

    def stopping(self, texts, advance):
        chunks.append(texts)
        if len(chunks) == 3:
            raise KeyboardInterrupt
        return encode(self, texts, advance)

    monkeypatch.setattr(indexing, "CHUNK", 10)
    monkeypatch.setattr(Encoder, "encode_many", stopping)
    with pytest.raises(KeyboardInterrupt):
        build_kb(TERMS, tmp_path / "kb", encoder="minilm")
    build_kb(TERMS, tmp_path / "kb", encoder="minilm")
    assert chunks[3] == chunks[2] and not [*tmp_path.glob("*.vectors")]
    assert KnowledgeBase.open(tmp_path / "kb").manifest["files"] == dense_kb.manifest["files"]


def test_a_vector_does_not_depend_on_its_batch():
    texts = [f"{'renal ' * (n % 5)}failure {n}" for n in range(300)]
    together = Encoder("minilm", "cpu").encode(texts)
    single = Encoder("minilm", "cpu")
    assert all(np.array_equal(single.encode([texts[n]])[0], together[n]) for n in range(10))
