import gzip
import re

import pytest

from ligate import InputError, read_documents

PUBTATOR = """7|t|Gout.
7|a|Ménière and gout.
7\t0\t4\tGout\tDisease\t D1|D2
7\tCID\tD1\tD3
7\t6\t13\tMénière\tDisease\t-1
"""
BIOC = """<?xml version="1.0" encoding="UTF-8"?><!DOCTYPE collection SYSTEM "BioC.dtd">
<collection><document><id>7</id>
<passage><offset>0</offset><text>Gout.</text>
<annotation><infon key="type">Disease</infon><infon key="identifier">D1|D2</infon>
<location offset="0" length="4"/><text>Gout</text></annotation></passage>
<passage><offset>6</offset><text>Ménière and gout.</text>
<annotation><infon key="type">Disease</infon><location offset="6" length="7"/><text>Ménière</text>
</annotation></passage></document></collection>
"""
JSONL = (
    '{"id": "7", "text": "Gout. Ménière and gout.", "mentions": ['
    '{"start": 0, "end": 4, "text": "Gout", "type": "Disease", "ids": ["D1", "D2"]}, '
    '{"start": 6, "end": 13, "text": "Ménière", "type": "Disease"}]}\n'
)
SAVED = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "gzipped": lambda text: gzip.compress(text.encode()),
    "utf-16": lambda text: text.replace("UTF-8", "UTF-16").encode("utf-16"),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("content", [PUBTATOR, BIOC, JSONL], ids=["pubtator", "bioc", "jsonl"])
def test_formats_are_told_from_content(write, content, saved):
    [document] = read_documents(write("corpus.txt", SAVED[saved](content)))
    assert (document.id, document.text) == ("7", "Gout. Ménière and gout.")
    assert [(m.start, m.end, m.text, m.type, m.ids) for m in document.mentions] == [
        (0, 4, "Gout", "Disease", ("D1", "D2")),
        (6, 13, "Ménière", "Disease", ()),
    ]


def test_a_space_after_a_title_shifts_nothing(write):
    [padded] = read_documents(write("padded", PUBTATOR.replace("Gout.", "Gout. ")))
    assert [padded] == [*read_documents(write("clean", PUBTATOR))]


def test_mentions_are_to_be_found_only_where_a_file_marks_none(write):
    bare = "8|t|Gout again.\n8|a|\n\n"
    assert [d.mentions for d in read_documents(write("bare", bare))] == [None]
    assert [len(d.mentions) for d in read_documents(write("mixed", bare + PUBTATOR))] == [0, 2]


def test_a_folder_is_read_by_name_and_plain_text_stays_as_it_is(write, tmp_path):
    write("b.txt", "{not json}\r\n  second ")
    write("a/deep.txt", "first")
    write(".DS_Store", b"\0")
    assert [(d.id, d.text, d.mentions) for d in read_documents(tmp_path)] == [
        ("deep", "first", None),
        ("b", "{not json}\r\n  second ", None),
    ]


@pytest.mark.parametrize(
    ("field", "ids"),
    [
        ("4087,4088", ("4087", "4088")),
        ("D007153+D040181", ("D007153", "D040181")),
        ("172659(Tax:6239)", ("172659",)),
        ("D1|-1", ("D1",)),
        ("1.6E+16", ("1.6E+16",)),
    ],
)
def test_id_fields(write, field, ids):
    [document] = read_documents(write("in", f"1|t|Gout\n1|a|\n1\t0\t4\tGout\tT\t{field}\n"))
    assert document.mentions[0].ids == ids


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (" \n", ":1: the file is empty"),
        (b"\x89PNG\0\0", ":1: this is a binary file"),
        (b"PK\3\4\0\0", ": this is not a whole Excel file"),
        (b"fine\ncaf\xe9\n", ":2: the text is not UTF-8"),
        (JSONL + '{"text": "cut', ":2: this is not valid JSON"),
        (JSONL + "[1]", ":2: this line is not a JSON object"),
        ('{"text": "half \\ud83d"}', ":1: this is not valid JSON"),
        ('{"body": "x"}', ':1: "text" is missing'),
        ('{"text": "x", "mentions": [{"start": "0", "end": 1}]}', ":1: a mention lacks a whole"),
        (JSONL.replace('"end": 13', '"end": 99'), ":1: the offsets 6-99 are not a span"),
        (PUBTATOR.replace("\t13", "\t99"), ":5: the offsets 6-99 are not a span"),
        (PUBTATOR.replace("\t6\t", "\tsix\t"), ":5: the offsets are not whole numbers"),
        (PUBTATOR + "7 6 13 Ménière", ":6: this is neither a title"),
        (PUBTATOR + "8\t0\t4\tGout\tDisease", ":6: a line of document '8' stands in document '7'"),
        ("7|a|Abstract only.\n", ":1: the title line is missing"),
        (BIOC.replace('length="7"', 'length="99"'), ":7: the offsets 6-105 are not a span"),
        (BIOC[:-30], ":8: this is not well-formed XML"),
        ('<?xml version="1.0"?><html/>', ":1: this XML has no BioC"),
    ],
)
def test_bad_input_names_file_and_line(write, content, message):
    with pytest.raises(InputError, match=re.escape(f"input{message}")):
        list(read_documents(write("input", content)))


def test_xml_entities_are_not_expanded(write):
    secret = write("secret.txt", "do not read")
    doctype = f'[<!ENTITY x SYSTEM "{secret.as_uri()}">]'
    content = BIOC.replace('SYSTEM "BioC.dtd"', doctype).replace("Gout.", "&x;")
    with pytest.raises(InputError, match="entity &x; is not expanded"):
        list(read_documents(write("in.xml", content)))


@pytest.mark.parametrize(
    ("path", "documents", "kind", "with_gold"),
    [
        ("ncbi-disease/NCBItestset_corpus.txt", 100, None, 960),
        ("gnormplus/GNormPlus_Test.PubTator", 262, "Gene", 3242),
        ("nlm-gene/test", 100, None, 2729),
        ("quaero/test", 15, None, 2202),
        ("spaccc/merged/test.tsv", 250, None, 9125),
        ("spaccc/medprocner/medprocner_tsv_train_subtask2.tsv", 250, None, 4806),
        ("gsc-plus/test.pubtator", 68, None, 536),
        ("nlm-chem/NLMchem_Test.PubTator.gz", 50, "Chemical", 11660),
    ],
)
def test_real_corpora_have_their_published_counts(data, path, documents, kind, with_gold):
    corpus = list(read_documents(data / path))
    mentions = [m for d in corpus for m in d.mentions if m.ids and kind in (None, m.type)]
    assert (len(corpus), len(mentions)) == (documents, with_gold)


def test_bc5cdr_reads_alike_as_bioc_and_as_pubtator(data):
    def spans(form):
        corpus = read_documents(data / f"bc5cdr/CDR_TrainingSet.{form}.gz")
        return [
            (d.id, d.text, {(m.start, m.end, m.type, m.ids) for m in d.mentions}) for d in corpus
        ]

    assert spans("BioC.xml") == spans("PubTator.txt")
