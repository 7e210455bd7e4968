import itertools
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from langchain_core.runnables import RunnableLambda

from ligate import Document, InputError, Linker, Mention
from ligate.tools import Ranking
from tests.helpers import annotated, first_ids, jsonl


class Consultant:
    name, costly = "consultant", True

    def __init__(self):
        self.batches = []

    def rank(self, queries):
        self.batches.append([(q.term, [link.text for link in q.memory]) for q in queries])
        return [Ranking() for _ in queries]


def test_memory_settles_an_ambiguous_mention(kb, linker):
    document = annotated("[Mitrl regurgitaton] was seen. The [MI] was mild.")
    assert first_ids(linker.link(document)) == ["EX:7", "EX:7"]
    assert first_ids(Linker.load(kb, tools="lexical,ranker").link(document)) == ["EX:7", "EX:6"]


def test_memory_does_not_overrule_clear_evidence(linker):
    document = annotated("[Tumor lysis syndrome] " * 5 + "from a [tumor].")
    assert first_ids(linker.link(document))[-2:] == ["EX:14", "EX:13"]


def test_the_walk_follows_the_text_and_answers_in_the_order_given(linker):
    document = annotated("[Mitral regurgitation] was seen. The [MI] was mild.")
    links = linker.link(Document(document.text, document.mentions[::-1]))
    assert (links[0].text, links[0].ids) == ("MI", ("EX:7",))


def test_doubt_lowers_the_confidence(linker):
    exact, ambiguous, poor = (
        linker.lookup(t).confidence for t in ("hepatopathy", "MI", "liver pate")
    )
    assert exact > 0.9 > 0.6 > ambiguous > poor


def test_the_papers_rrf(dense_kb):
    linker = Linker.load(dense_kb, tools="lexical,dense", rrf_k=60, weights="equal")
    assert linker.lookup("cystic fibrosis").candidates[0].score == pytest.approx(2 / 61, abs=1e-6)


def test_weighted_rrf_is_the_sum_over_the_tools(dense_kb):
    def ranked(tools, **options):
        return (
            Linker.load(dense_kb, tools=tools, top_k=30, **options)
            .lookup("renal syndrome")
            .candidates
        )

    weights, expected = {"lexical": 1, "dense": 2.5}, {}
    for tool, weight in weights.items():
        for rank, candidate in enumerate(ranked(tool), 1):
            expected[candidate.id] = expected.get(candidate.id, 0) + weight / (10 + rank)
    fused = ranked("lexical,dense", rrf_k=10, weights=weights)
    assert {c.id: c.score for c in fused} == pytest.approx(expected, abs=1e-6)


def test_doubtful_mentions_of_a_cohort_are_consulted_in_batches(kb):
    tool = Consultant()
    documents = [annotated("[hepatopathy], [MI], [livr]"), annotated("[p53] and [cisplatin]")]
    first, _ = Linker.load(kb, tools=[tool]).stream(documents)
    assert tool.batches == [
        [("MI", ["hepatopathy"]), ("p53", [])],
        [("livr", ["hepatopathy", "MI"])],
    ]
    assert ["consultant" in link.evidence["tools"] for link in first.links] == [False, True, True]


def test_a_long_walk_fits_inside_another_runnable(kb):
    tool = Consultant()
    linker = Linker.load(kb, tools=[tool], policy="always")
    assert len(RunnableLambda(linker.link).invoke("hepatopathy; " * 40)) == len(tool.batches) == 40


def test_a_type_keeps_the_search_to_its_group(kb, linker, caplog):
    document = annotated("[insulin/CHEM] [insulin/Gene] [insulin/Protein] [insulin/Protein]")
    assert first_ids(linker.link(document)) == ["EX:22", "EX:31", "EX:22", "EX:22"]
    [warning] = caplog.messages
    assert warning.startswith("2 mention(s) have a type that is none of the KB's groups (Protein)")
    mapped = Linker.load(kb, type_map={"protein": "GENE"}, types=["Protein"])
    assert first_ids(mapped.link(document)) == ["EX:31", "EX:31"]


def test_a_stream_is_lazy(linker):
    endless = (f"Case {n} of hepatopathy" for n in itertools.count())
    linked = next(itertools.islice(linker.stream(endless), 300, None))
    assert (linked.document.text, linked.links[0].ids) == ("Case 300 of hepatopathy", ("EX:1",))


def test_a_document_with_5000_mentions(linker):
    links = linker.link(annotated("[hepatopathy] or [heart attack]; " * 2500))
    assert first_ids(links) == ["EX:1", "EX:6"] * 2500


def test_offsets_outside_the_text_are_refused():
    with pytest.raises(InputError, match="document d1: the offsets 2-9 are not a span"):
        Document("short", [Mention(2, 9)], "d1")


def link_in_a_new_process(kb, environment):
    command = [sys.executable, "-m", "ligate", "link", "-", "--kb", kb.folder]
    text = jsonl(annotated("[p53], [MI], [catalase], [syndrome] and [insulin]")).encode()
    done = subprocess.run(command, input=text, env=os.environ | environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_every_run_gives_the_same_bytes(kb):
    assert len({link_in_a_new_process(kb, {"PYTHONHASHSEED": seed}) for seed in "12"}) == 1


def test_langsmith_gets_nothing_unless_ligate_is_asked(kb, write):
    received = []

    class Collector(BaseHTTPRequestHandler):
        def do_GET(self):
            received.append(self.path)
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"{}")

        do_POST = do_PATCH = do_GET

    with HTTPServer(("127.0.0.1", 0), Collector) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = os.environ | {
            "LANGSMITH_TRACING": "true",
            "LANGCHAIN_TRACING_V2": "true",
            "LANGSMITH_API_KEY": "not-a-key",
            "LANGSMITH_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
        }
        command = [sys.executable, "-m", "ligate", "lookup", "cold", "--kb", kb.folder]
        subprocess.run(command, env=environment, check=True, timeout=60)
        assert received == []
        subprocess.run([*command, "--trace"], env=environment, check=True, timeout=60)
        server.shutdown()
    assert any("/runs" in path for path in received)
