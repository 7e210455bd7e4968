import os
import threading

import pytest
from pyarrow import parquet

from tests.helpers import parsed
from tests.scripted import pick, prompt, shown

pytest.importorskip("ray")

PUBMED = """<?xml version="1.0"?><PubmedArticleSet><PubmedArticle><MedlineCitation><PMID>7</PMID>
<Article><ArticleTitle>A <i>cold</i>.</ArticleTitle><Abstract><AbstractText Label="A">No tumor.
</AbstractText></Abstract></Article></MedlineCitation></PubmedArticle></PubmedArticleSet>"""
# Dies without a word on its first try at one document.
CRASHING = """
import os, pathlib
from ligate.tools import Ranking
class Tool:
    name = "crashing"
    def __init__(self, kb): pass
    def rank(self, queries):
        mark = pathlib.Path(__file__).with_suffix(".crashed")
        if any(q.document.id == "d77" for q in queries) and not mark.exists():
            mark.touch()
            os._exit(9)
        return [Ranking() for _ in queries]
class Costly(Tool):
    costly = True
    def rank(self, queries):  # so it dies in the second round, when the first is paid for
        super().rank([q for q in queries if q.mention != q.document.mentions[0]])
        return [Ranking() for _ in queries]
"""


@pytest.fixture
def on_ray(spawn, write):
    """Without this file in HOME, Ray's start-up asks the cloud's metadata addresses."""
    home = write("home/ray_bootstrap_config.yaml", "{}").parent
    environment = {k: v for k, v in os.environ.items() if k != "RAY_ADDRESS"} | {
        "HOME": str(home),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }

    def run(*arguments, status=0):
        process = spawn("link", *arguments, "--engine", "ray", "--workers", 2, env=environment)
        said = process.communicate(timeout=240)[1]
        assert process.returncode == status, said
        return said

    return run


def test_a_killed_actor_changes_nothing(cli, on_ray, corpus, kb, write, tmp_path):
    odd = '{"text": "cold", "mentions": [{"start": 0, "end": 4, "text": "flu"}]}\n'
    inputs = [corpus, write("pubmed.xml", PUBMED), write("a.jsonl", odd + "{oops\n")]
    inputs.append(write("b.jsonl", odd))
    flags = ["--kb", kb.folder, "--tools", f"{write('crashing.py', CRASHING)}:Tool"]
    said = on_ray(*inputs, *flags, "--out", tmp_path / "out", status=3)
    assert "1 bad document(s)" in said and said.count("2 mention(s) have a text that differs") == 1
    assert (tmp_path / "crashing.crashed").exists() and (tmp_path / "out/_SUCCESS").exists()
    shards = "".join(path.read_text() for path in sorted(tmp_path.glob("out/part-*.jsonl")))
    cli("link", *inputs, *flags, "--on-error", "skip", "--out", tmp_path / "local.jsonl", status=3)
    assert shards == (tmp_path / "local.jsonl").read_text()
    assert (parsed(shards)[300]["id"], parsed(shards)[300]["text"]) == ("7", "A cold. No tumor.")


def test_the_budget_and_the_concurrency_hold_for_the_whole_job_and_no_call_is_paid_twice(
    on_ray, corpus, llm_flags, server, write, tmp_path
):
    room, crowded = threading.Semaphore(4), []

    def script(request):
        crowded.append(not room.acquire(blocking=False))
        threading.Event().wait(0.05)
        room.release()
        return pick(shown(request)[0])

    server.script = script
    other = write("other.jsonl", corpus.read_text().replace('"d', '"e').replace("Case", "Note"))
    flags = [*llm_flags, "--no-cache", "--concurrency", 4, "--max-calls", 700]
    flags += ["--tools", f"{write('crashing.py', CRASHING)}:Costly"]
    said = on_ray(corpus, other, *flags, "--out", tmp_path / "out.parquet")
    assert (tmp_path / "crashing.crashed").exists() and not any(crowded)
    assert len(server.requests) == len({*map(prompt, server.requests)}) == 700
    assert "LLM: 700 calls" in said
    assert parquet.read_table(tmp_path / "out.parquet").num_rows == 2 * 300 * 2
