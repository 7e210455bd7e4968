import csv
import datetime
import gzip
import io
import json
import zipfile

import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

from ligate import Document, InputError, Linker, Mention, read_documents
from tests.helpers import annotated, jsonl, parsed


@pytest.fixture
def link(cli, kb):
    return lambda *arguments, **settings: cli("link", *arguments, "--kb", kb.folder, **settings)


def rows_of(path, **dialect):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [*csv.DictReader((line for line in file if line[0] != "#"), **dialect)]


@pytest.mark.parametrize(
    "content",
    [
        'note_id,text,ward\n7,"Cold,\nno tumor",B\n',
        '\ufeffExport of May\n\n"Note ID";TEXT;ward\r\n;;\r\n7;"Cold,\nno tumor";B\r\n',
        'Notes\nnote_id,text,ward\n7,"Cold,\nno tumor",B\n',
        'note_id\ttext\tward\n7\t"Cold,\nno tumor"\tB\n'.encode("utf-16"),
    ],
    ids=["clean", "excel", "title", "unicode text"],
)
def test_a_table_of_notes_as_people_save_it(write, content):
    assert [*read_documents(write("notes.csv", content))] == [
        Document("Cold,\nno tumor", None, "7", {"ward": "B"})
    ]


def test_each_bare_term_is_a_document_of_its_own(link, write):
    terms = write("t.csv", "term\nMitral insufficiency (MI)\nMI\nmyeloma, multiple\n")
    documents = parsed(link(terms).stdout)
    assert [d["mentions"][0]["ids"] for d in documents] == [["EX:7"], ["EX:6"], ["EX:4"]]
    assert documents[1]["mentions"][0]["negated"] is None
    bare = write("t.txt", "cold\n\ntumor\n")
    assert [d["id"] for d in parsed(link(bare, "--term-column", 1).stdout)] == ["1", "3"]


def test_what_cannot_be_told_is_asked_for(link, write, tmp_path):
    wide = write("wide.csv", "cold,B\ntumor,C\n")
    assert "several cells" in link(wide, "--term-column", 1, status=2).stderr
    inverted = link(write("inverted.csv", "Cold, common\nDisease, Wilson\n"), "--term-column", 1)
    assert parsed(inverted.stdout)[1]["mentions"][0]["ids"] == ["EX:2"]
    assert "--term-column" in link(write("a.csv", "dx,ward\ncold,B\n"), status=2).stderr
    both = write("b.csv", "term,note\ncold,a tumor\n")
    assert "Choose with --text-column" in link(both, status=2).stderr
    assert parsed(link(both, "--text-column", "note").stdout)[0]["term"] == "cold"
    book = openpyxl.Workbook()
    for sheet, term in ((book.active, "cold"), (book.create_sheet("June"), "tumor")):
        sheet.append(["Term"])
        sheet.append([term])
    book.save(tmp_path / "c.xlsx")
    assert "Sheet, June could each" in link(tmp_path / "c.xlsx", status=2).stderr
    assert parsed(link(tmp_path / "c.xlsx", "--sheet", "June").stdout)[0]["text"] == "tumor"


def test_a_table_of_mentions_finds_its_texts(write, caplog):
    write("corpus/txt/a.txt", 'la "gota" duele')
    header = "filename\tlabel\toff0\toff1\tspan\tcode\n"
    table = write("corpus/t.tsv", header + 'a\tD\t3\t9\t"""gota"""\t1,65E+16+355001\n')
    [document] = read_documents(table)
    assert document.mentions == (Mention(3, 9, '"gota"', "D", ("1,65E+16", "355001")),)
    assert "ruined by a spreadsheet" in caplog.text and "1,65E+16 in" in caplog.text
    with pytest.raises(InputError, match=r"t.tsv:2: the text of 'b' was not found.*--texts"):
        [*read_documents(write("corpus/t.tsv", header + "b\tD\t0\t1\tx\t1\n"))]


def test_a_users_columns_pass_through(link, write, tmp_path):
    link(
        write("t.csv", "code,term,status,seen\n007,cold,active,May\n"), "--out", tmp_path / "o.csv"
    )
    [row] = rows_of(tmp_path / "o.csv")
    assert (row["id"], row["status"], row["status (input)"], row["seen"]) == (
        "'007",
        "predicted",
        "active",
        "May",
    )
    notes = pa.table(
        {"id": [1, 2], "text": ["a cold", "-"], "day": [datetime.date(2020, 1, 2)] * 2}
    )
    parquet.write_table(notes, tmp_path / "n.parquet")
    link(tmp_path / "n.parquet", "--out", tmp_path / "o.parquet")
    out = parquet.read_table(tmp_path / "o.parquet")
    assert (out["day"], out["ids"].to_pylist()) == (notes["day"], ["EX:8", None])


def test_no_cell_becomes_a_formula(link, write, tmp_path):
    terms = ["=1+1", "+cold", "-cold", "@cold"]
    source = write("t.csv", "\n".join(["term", *terms]))
    for suffix in (".csv", ".xlsx"):
        link(source, "--out", tmp_path / f"o{suffix}")
        assert [document.text for document in read_documents(tmp_path / f"o{suffix}")] == terms
    assert [row["term"] for row in rows_of(tmp_path / "o.csv")] == [f"'{term}" for term in terms]
    cells = openpyxl.load_workbook(tmp_path / "o.xlsx").active["B"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(term, "s") for term in terms]


def test_a_corrected_spreadsheet_goes_back_into_learn(cli, link, kb, write, tmp_path):
    corpus = jsonl(annotated("The [sniffles], a [tumor] and [MI]."), annotated("[MI] again", "e"))
    link(write("in.jsonl", corpus), "--out", tmp_path / "review.xlsx")
    book = openpyxl.load_workbook(tmp_path / "review.xlsx")
    header, *rows = ([cell.value for cell in row] for row in book.active)
    rows[0][header.index("ids")], rows[0][header.index("status")] = "EX:8", "Reviewed"
    saved = io.StringIO()
    csv.writer(saved, delimiter=";").writerows([header, *reversed(rows)])
    table = write("review.csv", saved.getvalue())

    said = cli("learn", table, "--kb", kb.folder, "--out", tmp_path / "p").stderr
    assert "Learned 1 examples" in said and '3 with the status "predicted"' in said
    [example] = Linker.load(kb, profile=tmp_path / "p").examples("sniffles", 0, 8)
    assert example.context == ("The ", "sniffles", ", a tumor and MI.")
    link(table, "--keep-reviewed", "--out", tmp_path / "again.csv")
    last = rows_of(tmp_path / "again.csv")[-1]
    assert (last["concept_name"], last["ids"], last["status"]) == (
        "Common cold",
        "EX:8",
        "reviewed",
    )
    unsure = write("review.csv", saved.getvalue().replace("Reviewed", "unsure"))
    assert "review.csv:5: 'unsure' does not say whether" in link(unsure, status=2).stderr


def test_sssom_says_exact_only_of_an_exact_name(link, write, tmp_path):
    terms = ["Heart attack", "cystic fibrossis", "MI", "tumours", "tumor+", "qqq"]
    out = tmp_path / "o.sssom.tsv"
    link(write("t.csv", "\n".join(["term", *terms])), "--out", out)
    rows = rows_of(out, delimiter="\t")
    assert [row["predicate_id"] for row in rows] == ["skos:exactMatch", *["skos:closeMatch"] * 5]
    assert (rows[0]["object_id"], rows[-1]["object_id"]) == ("EX:6", "sssom:NoTermFound")
    again = [(d.text, d.mentions[0].ids, d.mentions[0].status) for d in read_documents(out)]
    assert (again[0], again[-1]) == ((terms[0], ("EX:6",), "predicted"), ("qqq", (), "predicted"))
    assert "maps whole terms" in link("-", "--format", "sssom", stdin="a cold", status=2).stderr


def test_a_curators_sssom_stays_as_it_is(link, write):
    header = "subject_id subject_label predicate_id predicate_modifier object_id"
    rows = [f"{header} mapping_justification author_id"]
    rows += ["our:1 MI skos:exactMatch  EX:7 semapv:ManualMappingCuration our:me"]
    rows += ["our:2 cold skos:exactMatch Not EX:1 semapv:ManualMappingCuration our:me"]
    table = "\n".join(rows).replace(" ", "\t")
    source = write("m.sssom.tsv", f"# curie_map:\n#   our: https://example.org/\n{table}")
    assert [d.mentions[0].gold for d in read_documents(source)] == [("EX:7",), ()]
    link(source, "--keep-reviewed", "--out", out := source.with_name("o.sssom.tsv"))
    assert out.read_text().startswith(
        '# curie_map:\n#   EX: "https://bioregistry.io/ex:"\n#   our:'
    )
    assert [
        (r["object_id"], r["predicate_modifier"], r["author_id"])
        for r in rows_of(out, delimiter="\t")
    ] == [("EX:7", "", "our:me"), ("EX:8", "", ""), ("EX:1", "Not", "our:me")]


@pytest.mark.parametrize("column", ["ids", "concept_id"])
def test_a_predicted_row_is_never_gold(write, column):
    [document] = read_documents(write("t.csv", f"term,{column},status\ncold,EX:8,predicted\n"))
    assert (document.mentions[0].ids, document.mentions[0].gold) == (("EX:8",), ())


def test_an_odd_row_costs_no_other(link, write, tmp_path):
    source = write("t.csv", b"id,term,\n1,cold,\n2,caf\xe9,\n3,tumor,ask again\n")
    link(source, "--on-error", "skip", "--out", tmp_path / "o.csv", status=3)
    assert [(r["id"], r["column 3"]) for r in rows_of(tmp_path / "o.csv")] == [
        ("1", ""),
        ("3", "ask again"),
    ]


def test_the_page_shows_text_as_text(link):
    page = link("-", "--format", "html", stdin="<script>x</script> She has no tumor.").stdout
    assert "<script" not in page and "&lt;script&gt;" in page
    assert 'negated" title="EX:13 · Tumor' in page


def test_bad_documents_can_be_set_aside(link, write, tmp_path):
    write("in/a.jsonl", b'{"text": "cold"}\n{oops\n{"text": "caf\xe9"}\n{"text": "tumor"}\n')
    write("in/b.png", b"\x89PNG\0")
    write("in/c.txt", "1|t|cold\n1|a|x\n1\t0\t99\tcold\tD\n\n2|t|cold\n2|a|x\n2\t0\t4\tcold\tD\n")
    said = link(tmp_path / "in", "--on-error", "skip", "--out", tmp_path / "o.jsonl", status=3)
    assert "4 bad document(s)" in said.stderr
    assert [d["text"] for d in parsed((tmp_path / "o.jsonl").read_text())] == [
        "cold",
        "tumor",
        "cold x",
    ]
    bad = parsed((tmp_path / "o.jsonl.rejected.jsonl").read_text())
    assert [each["source"].rpartition("/")[2] for each in bad] == [
        "a.jsonl:2",
        "a.jsonl:3",
        "b.png:1",
        "c.txt:3",
    ]
    assert (bad[0]["content"], "not UTF-8" in bad[1]["reason"]) == ("{oops", True)


def test_what_passes_a_limit_is_refused(write, tmp_path):
    with zipfile.ZipFile(tmp_path / "b.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bomb:
        bomb.writestr("xl/workbook.xml", b" " * 60_000_000)
    long_mention = json.dumps({"text": "a" * 2001, "mentions": [{"start": 0, "end": 2001}]})
    for path, message in [
        (write("a.txt", "word\n" * 1_000_001), "more than 5,000,000 characters"),
        (write("a.jsonl", long_mention), "more than 2,000 characters"),
        (write("b.jsonl.gz", gzip.compress(b'{"' + b" " * 60_000_000)), "unpacks to more than"),
        (tmp_path / "b.xlsx", "unpacks to more than"),
    ]:
        with pytest.raises(InputError, match=message):
            [*read_documents(path)]
