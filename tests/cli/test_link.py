import json
import subprocess
import sys

import pytest

from tests.helpers import ROOT, TERMS, annotated, jsonl, parsed


@pytest.fixture
def link(cli, kb):
    return lambda *arguments, **settings: cli("link", *arguments, "--kb", kb.folder, **settings)


def test_index_then_link_writes_the_schema(cli, tmp_path):
    built = cli("index", TERMS, "--out", tmp_path / "kb", "--encoder", "none")
    assert "23 concepts" in built.stderr
    given = {"start": 16, "end": 18, "type": "Disease", "ids": ["EX:1"], "by": "me"}
    record = {"id": 7, "year": 2020, "text": "Wilson disease (WD)", "mentions": [given]}
    [document] = parsed(cli("link", "-", "--kb", tmp_path / "kb", stdin=json.dumps(record)).stdout)
    [mention] = document.pop("mentions")
    assert document == {"id": 7, "year": 2020, "text": "Wilson disease (WD)"}
    assert mention.pop("candidates")[0] == {"id": "EX:2", "name": "Wilson disease", "score": 0.5}
    assert mention.pop("evidence")["tools"]["lexical"]["top"][0]["alias"] == "Wilson disease"
    assert mention.pop("confidence") > 0.9
    answer = {"text": "WD", "ids": ["EX:2"], "name": "Wilson disease", "status": "predicted"}
    assert mention == given | answer | {"calibrated": False, "negated": None}


def test_output_is_valid_input(link):
    first = link("-", stdin="Wilson disease (WD)\u2028and cold.").stdout
    assert len(first.splitlines()) == 1
    assert link("-", stdin=first).stdout == first


def test_mentions_of_other_types_pass_through(link):
    corpus = jsonl(annotated("[cold/Disease] [Cu/Chemical=X:1]"))
    [document] = parsed(link("-", "--types", "Disease", stdin=corpus).stdout)
    assert document["mentions"][0]["ids"] == ["EX:8"]
    assert document["mentions"][1] == json.loads(corpus)["mentions"][1]
    assert "types are Chemical, Disease" in link("-", "--types", "Diseaze", stdin=corpus).stderr


def test_a_duplicate_id_loses_nothing(link):
    corpus = "1|t|cold\n1|a|Achoo.\n1\t0\t4\tcold\tDISO\n\n1|t|tumor\n1|a|\n1\t0\t5\ttumor\tDISO\n"
    documents = parsed(link("-", stdin=corpus).stdout)
    assert [(d["id"], d["mentions"][0]["name"]) for d in documents] == [
        ("1", "Common cold"),
        ("1", "Tumor"),
    ]


def test_the_span_wins_with_one_warning(link, write):
    line = '{"text": "cold", "mentions": [{"start": 0, "end": 4, "text": "tumor"}]}\n'
    result = link(write("in.jsonl", line * 200))
    assert {d["mentions"][0]["name"] for d in parsed(result.stdout)} == {"Common cold"}
    [warning] = result.stderr.splitlines()
    assert "200 mention(s)" in warning and "in.jsonl:1: 'tumor' for 'cold'" in warning


def test_the_table_shows_text_as_text(link, write, tmp_path):
    text = "[bold]cold[/] \x1b[2J"
    record = {"id": "[red]x", "text": text, "mentions": [{"start": 0, "end": len(text)}]}
    link(write("in", json.dumps(record)), "--out", tmp_path / "out.txt")
    table = (tmp_path / "out.txt").read_text(encoding="utf-8")
    assert "[red]x" in table and "[bold]cold[/]" in table and "Common cold" in table
    assert "\x1b" not in table


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_progress_and_the_table(tmp_path, monkeypatch):
    import pty

    monkeypatch.setenv("TERM", "xterm")
    screen = []
    command = ["link", ROOT / "examples/note.txt", "--kb", "hpo", "--encoder", "none"]
    arguments = [sys.executable, "-m", "ligate", *command, "--cache-dir", tmp_path]
    ours, theirs = pty.openpty()
    with (
        subprocess.Popen(arguments, stdout=theirs, stderr=theirs) as process,
        open(ours, "rb", 0) as tty,
    ):
        open(theirs).close()
        try:
            while chunk := tty.read(4096):
                screen.append(chunk)
        except OSError:
            pass  # Linux ends a terminal's output with an error
    shown = b"".join(screen).decode()
    assert process.returncode == 0
    assert "Storing concepts" in shown and "Confidence" in shown and "HP:0001629" in shown


def test_an_input_is_never_overwritten(link, write):
    path = write("in.jsonl", '{"text": "cold"}\n')
    assert "also an input" in link(path, "--out", path, status=2).stderr
    assert path.read_text() == '{"text": "cold"}\n'


def test_a_failed_run_keeps_the_old_output_and_its_own_work(link, write, tmp_path):
    out = write("out.jsonl", "yesterday's results")
    result = link(write("in.jsonl", '{"text": "cold"}\n' * 130 + "{oops\n"), "--out", out, status=2)
    assert "in.jsonl:131" in result.stderr and "out.jsonl.partial" in result.stderr
    assert out.read_text() == "yesterday's results"
    assert len(parsed((tmp_path / "out.jsonl.partial").read_text())) == 130


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.txt"], "missing.txt: there is no such file"),
        (["-", "--out", "no/such/folder.jsonl"], "cannot write this file"),
        (["-", "--out", "out.docx"], "does not write .docx"),
        (["-", "--tools", "magic"], "no tool named 'magic'"),
        (["-", "--tools", "dense"], "needs a KB that was built with an encoder"),
        (["-", "--tools", "memory"], "none of these tools finds candidates"),
        (["-", "--encoder", "minilm"], "built without an encoder"),
        (["-", "--profile", "nowhere"], "nowhere: this is not a profile"),
        (["-", "--type-map", "A"], "TYPE=GROUP"),
        (["-", "--type-map", "A=DISEASEZ"], "Its groups are CHEM, DISO, GENE"),
        (["-", "--weights", "dense=2"], "not in use"),
        (["-", "--gate", "80"], "--gate cannot be 80"),
    ],
)
def test_bad_options_exit_with_2(link, arguments, message):
    assert message in link(*arguments, stdin="cold", status=2).stderr


def test_lookup_as_a_table(cli, kb):
    shown = cli(
        "lookup", "insulin", "--type", "GENE", "--kb", kb.folder, "--format", "table"
    ).stdout
    assert "insulin: INS, uncalibrated confidence" in shown and "EX:22" not in shown


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "ligate", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {"numpy", "torch", "langgraph", "faiss", "rich", "openai"}
