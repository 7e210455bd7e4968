import json
import random
import re
from contextlib import suppress

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from ligate import Document, InputError, Mention, build_kb, read_documents, write_documents
from tests.formats.test_readers import BIOC, JSONL, PUBTATOR
from tests.helpers import TERMS
from tests.kb.test_releases import MESH, atom

SUFFIXES = ".jsonl .pubtator .xml .bioc.json .brat .csv .tsv .xlsx .parquet".split()
PIECES = [*"ab é😀\t\n\"',;|=-<&[]\\\x0c", "\r\n", "e\u0301", "[[", "]]", "_x000D_", "word "]
IDS = ["MESH:D003693", "7157", "007", "16551191000119101", "HP:0001250"]


@st.composite
def documents(draw, name):
    text = f"x{''.join(draw(st.lists(st.sampled_from(PIECES), min_size=3, max_size=40)))}x"
    mentions = []
    for _ in range(draw(st.integers(1, 3))):
        count = draw(st.sampled_from([2, 2, 4]))
        edges = st.lists(st.integers(0, len(text)), min_size=count, max_size=count, unique=True)
        first, *inner, last = sorted(draw(edges))
        parts = ((first, inner[0]), (inner[1], last)) if inner else ()
        ids = tuple(draw(st.lists(st.sampled_from(IDS), max_size=2, unique=True)))
        kind = draw(st.sampled_from([None, "Disease"]))
        status = draw(st.sampled_from([None, "predicted", "reviewed"]))
        written = Mention(first, last, parts=parts).read(text)
        mentions.append(Mention(first, last, written, kind, ids, status, parts=parts))
    return Document(text, mentions, name)


def essence(corpus):
    return [
        (
            d.id,
            sorted((m.spans[0], m.parts, m.type or "", m.ids, m.status or "") for m in d.mentions),
        )
        for d in corpus
    ]


@pytest.mark.parametrize("suffix", SUFFIXES)
@settings(max_examples=25)
@given(st.tuples(documents("007"), documents("d-2")))
def test_every_span_and_id_comes_back(tmp_path_factory, suffix, corpus):
    folder = tmp_path_factory.mktemp("trip")
    write_documents(corpus, folder / f"one{suffix}")
    again = [*read_documents(folder / f"one{suffix}")]
    assert essence(again) == essence(corpus)
    for before, after in zip(corpus, again, strict=True):
        assert [m.read(after.text).split() for m in after.mentions] == [
            m.text.split() for m in before.mentions
        ]
    write_documents(again, folder / f"two{suffix}")
    assert essence(read_documents(folder / f"two{suffix}")) == essence(corpus)


@pytest.fixture
def relink(cli, kb, tmp_path):
    def run(source, suffix, *flags):
        cli("link", source, "--kb", kb.folder, "--out", tmp_path / f"out{suffix}", *flags)
        assert not any(
            m.gold for d in read_documents(tmp_path / f"out{suffix}") for m in d.mentions
        )
        return tmp_path / f"out{suffix}"

    return run


def test_pubtator_keeps_relations_and_an_articles_passages(relink, write):
    article = "9|t|Wilson disease (WD)\n9|a|\n9\tCID\tD1\tD2\n\n9|t|So WD.\n9|a|\n"
    out = relink(write("in", article + "9\t3\t5\tWD\tDISO\tD9\tmore\n"), ".pubtator").read_text()
    assert out.startswith(article + "9\t3\t5\tWD\tDISO\tEX:2\tmore\tstatus=predicted\tconfidence=")


@pytest.mark.parametrize("suffix", [".xml", ".bioc.json"])
def test_bioc_keeps_infons_and_relations(relink, write, suffix):
    relation = '<relation id="R1"><infon key="r">CID</infon><node refid="1" role="a"/></relation>'
    content = BIOC.replace("</document>", f"{relation}</document>").replace("Gout", "Cold")
    content = content.replace("<collection>", "<collection><source>Ours</source>")
    content = content.replace("<offset>6", '<infon key="section">Results</infon><offset>6')
    out = relink(write("in", content), suffix).read_text(encoding="utf-8")
    assert all(kept in out for kept in ("Ours", "Results", "R1", "CID", "refid", "EX:8"))


def test_brat_keeps_relations_and_links_a_discontinuous_span(relink, write):
    write("in/a.txt", "liver and kidney disease")
    lines = ["T7\tDISO 0 5;17 24\tliver disease", "#1\tAnnotatorNotes T7\tC0000001C0000002"]
    lines += ["#2\tAnnotatorNotes T7\tcheck 2", "R1\tCauses Arg1:T7 Arg2:T7", "A1\tStatus T7 Old"]
    source = write("in/a.ann", "\n".join(lines)).parent
    assert next(read_documents(source)).mentions[0].ids == ("C0000001", "C0000002")
    out = (relink(source, ".brat") / "a.ann").read_text().splitlines()
    assert out[:2] + out[-3:] == [lines[0], "N1\tReference T7 EX:1\tLiver disease", *lines[2:]]


@pytest.mark.parametrize("form", ["jsonl", "parquet"])
def test_bigbio(write, tmp_path, form):
    passages = [
        {"text": ["Gout."], "offsets": [[0, 5]]},
        {"text": ["a, b c"], "offsets": [[6, 12]]},
    ]
    entity = {"id": "e", "type": "D", "text": ["a", "c"], "offsets": [[6, 7], [11, 12]]}
    entity["normalized"] = [{"db_name": "mesh", "db_id": "D1"}]
    record = {"id": "0", "document_id": "7", "passages": passages, "entities": [entity]}
    write("jsonl", json.dumps(record))
    parquet.write_table(pa.Table.from_pylist([record]), tmp_path / "parquet")
    [document] = read_documents(tmp_path / form)
    assert (document.id, document.text) == ("7", "Gout. a, b c")
    assert [(m.text, m.parts, m.ids) for m in document.mentions] == [
        ("a c", ((6, 7), (11, 12)), ("MESH:D1",))
    ]


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("é😀\r\nMénière x", 4, 11),
        ("é😀\r\nMénière x", 3, 10),  # as brat counts CRLF
        ("é😀\r\nMénière x", 8, 17),  # in bytes
        ("é😀\r\nMénière x", 5, 12),  # in UTF-16
        ("e\u0301😀\r\nMe\u0301nie\u0300re x", 4, 11),  # before the accents were decomposed
    ],
)
def test_offsets_as_they_were_counted(write, text, start, end):
    write("a.txt", text)
    [document] = read_documents(write("a.ann", f"T1\tD {start} {end}\tMénière\r\n"))
    assert document.text == text
    assert document.mentions[0].spans == [(text.index("M"), text.index(" x"))]


def test_bioc_in_bytes_reads_like_bioc_in_characters(write):
    def read(second, length):
        content = BIOC.replace("Gout.", "Gout é.").replace("<offset>6", f"<offset>{second}")
        content = content.replace('"6" length="7"', f'"{second}" length="{length}"')
        return [*read_documents(write("in.xml", content))]

    assert read(9, 9) == read(8, 7)


def mutations(content, count=120):
    chance = random.Random(0)
    pieces = re.findall(rb"\w+|\W", content.encode())
    odd = [b"", b"\n", b"\t", b'"', b"-1", b"9" * 5000, b"null", b"[]", b"{}", b"\xff", b"|", b"0"]
    for _ in range(count):
        changed = [*pieces]
        for _ in range(chance.randint(1, 3)):
            changed[chance.randrange(len(pieces))] = chance.choice(odd + pieces[:12])
        yield b"".join(changed)


@pytest.mark.parametrize("suffix", ".jsonl .pubtator .xml .bioc.json .brat .csv .tsv".split())
def test_a_damaged_document_gives_an_error_and_no_traceback(write, tmp_path, suffix):
    corpus = [*read_documents(write("a", PUBTATOR), write("b", JSONL))]
    write_documents(corpus, tmp_path / f"in{suffix}")
    file = tmp_path / (f"in{suffix}/7.ann" if suffix == ".brat" else f"in{suffix}")
    refused = 0
    for n, content in enumerate(mutations(file.read_text(encoding="utf-8"))):
        file.write_bytes(content)
        try:
            write_documents([*read_documents(file)], tmp_path / f"{n}{suffix}")
        except InputError:
            refused += 1
    assert 0 < refused < 120


@pytest.mark.parametrize(
    "content",
    [
        TERMS.read_text(encoding="utf-8")[:400],
        MESH,
        atom("C0000001", "Gout") * 3,
        '[Term]\nid: A:1\nname: a\nsynonym: "b" EXACT []\nis_a: A:2\n\n[Term]\nid: A:2\nname: c\n',
        '{"id": "1", "name": "a", "aliases": ["b"], "types": ["T047"]}\n',
    ],
    ids=["table", "mesh", "umls", "obo", "jsonl"],
)
def test_a_damaged_vocabulary_gives_an_error_and_no_traceback(write, tmp_path, content):
    write("MRSTY.RRF", "C0000001|T047|B2|Disease|AT1||\n")
    built = 0
    for changed in mutations(content, 40):
        with suppress(InputError):
            built += bool(build_kb(write("source", changed), tmp_path / "kb", encoder="none"))
    assert built < 40
