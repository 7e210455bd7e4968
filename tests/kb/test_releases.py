"""Made-up files in the layouts of the licensed vocabularies, and downloads from loopback."""

import gzip
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import openpyxl
import pytest

from ligate import Alias, InputError, KnowledgeBase, build_kb
from ligate.kb import downloads


@pytest.fixture
def index(tmp_path):
    return lambda source, **options: build_kb(source, tmp_path / "kb", encoder="none", **options)


def atom(cui, text, language="ENG", source="MSH", preferred=False, suppress="N"):
    status = "P" if preferred else "S"
    return f"{cui}|{language}|{status}|L1|PF|S1|Y|A1||||{source}|MH|X|{text}|0|{suppress}||\n"


@pytest.fixture
def umls(write):
    names = [
        atom("C0000001", "Podagra", source="CHV"),
        atom("C0000001", "Gout", preferred=True),
        atom("C0000001", "Goutte", "FRE", "MSHFRE", preferred=True),
        atom("C0000001", "Gout NOS", suppress="O"),
        atom("C0000002", "Colchicine", preferred=True),
        atom("C0000003", "Tuesday", preferred=True),
    ]
    types = "C0000001|T047|B2.2.1.2.1|Disease or Syndrome|AT1||\n"
    types += "C0000002|T121|A1.4.1.1.1|Pharmacologic Substance|AT2||\n"
    write("2025AA/META/MRSTY.RRF", types + "C0000003|T079|A2.1.1|Temporal Concept|AT3||\n")
    write("2025AA/META/MRDEF.RRF", "C0000001|A1|AT4||MSH|Crystals in a joint.|N||\n")
    write("2025AA/META/MRCUI.RRF", "C0000009|2020AA|SY|||C0000001|Y|\n")
    return write("2025AA/META/MRCONSO.RRF", "".join(names)).parent.parent


def test_umls(index, umls):
    kb = index(umls)
    gout = kb.concept("C0000009")
    assert (gout.id, gout.name, gout.aliases) == ("UMLS:C0000001", "Gout", (Alias("Podagra"),))
    assert (gout.types, gout.definition) == (("Disease or Syndrome",), "Crystals in a joint.")
    assert kb.groups == {"DISO", "CHEM", "CONC"}


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"languages": "fr,ENG"}, [["Goutte", "Gout", "Podagra"], ["Colchicine"], ["Tuesday"]]),
        ({"vocabularies": "chv"}, [["Podagra"]]),
        ({"semantic_types": "T079,CHEM"}, [["Colchicine"], ["Tuesday"]]),
        ({"preset": "st21pv"}, [["Gout"], ["Colchicine"]]),
    ],
)
def test_umls_filters(index, umls, options, names):
    concepts = index(umls, **options).concepts()
    assert [[c.name, *(alias.text for alias in c.aliases)] for c in concepts] == names


def test_a_filter_that_cannot_apply_is_refused(index, umls, write):
    with pytest.raises(InputError, match="no name has the language or the vocabulary MESH"):
        index(umls, vocabularies="MESH")
    with pytest.raises(InputError, match="only UMLS and SNOMED CT are filtered"):
        index(write("t.csv", "id,name\n1,Gout\n"), languages="en")


def test_real_rows_of_umls(index, data):
    assert index(data / "format-fixtures/umls_META").concept("C0000039").groups == ("CHEM",)


def test_snomed(index, write):
    def table(name, columns, *rows):
        lines = [f"id effectiveTime active moduleId {columns}".split()]
        lines += [[row[0], "20250101", row[1], "9", *row[2:]] for row in rows]
        return write(f"release/Snapshot/{name}_INT_20250101.txt", "".join(
            "\t".join(map(str, line)) + "\r\n" for line in lines
        ))  # fmt: skip

    full, synonym = 900000000000003001, 900000000000013009
    table("sct2_Concept_Snapshot", "definitionStatusId", (101, 1, 0), (102, 1, 0), (103, 0, 0))
    table(
        "sct2_Description_Snapshot-en",
        "conceptId languageCode typeId term caseSignificanceId",
        (1, 1, 101, "en", full, "Gouty arthropathy (disorder)", 0),
        (2, 1, 101, "en", synonym, 'Podagra "of kings', 0),
        (3, 1, 101, "en", synonym, "Gout", 0),
        (4, 0, 101, "en", synonym, "Withdrawn", 0),
        (5, 1, 102, "en", full, "Joint finding (finding)", 0),
        (6, 1, 103, "en", synonym, "Retired", 0),
    )
    member = "refsetId referencedComponentId"
    preferred = ("a", 1, 900000000000509007, 3, 900000000000548007)
    table("der2_cRefset_LanguageSnapshot-en", f"{member} acceptabilityId", preferred)
    replaced = ("b", 1, 900000000000526001, 103, 101)
    table("der2_cRefset_AssociationSnapshot", f"{member} targetComponentId", replaced)
    edges = (7, 1, 101, 102, 116680003), (8, 1, 102, 101, 363698007)
    file = table("sct2_Relationship_Snapshot", "sourceId destinationId typeId", *edges)
    kb = index(file.parent.parent)
    gout = kb.concept("103")
    assert (len(kb), gout.id, gout.name) == (2, "SNOMEDCT:101", "Gout")
    assert [alias.text for alias in gout.aliases] == ['Podagra "of kings', "Gouty arthropathy"]
    assert (gout.types, gout.groups, gout.parents) == (("disorder",), ("DISO",), ("SNOMEDCT:102",))
    assert kb.manifest["sources"][0]["release"] == "20250101"
    assert len(index(file.parent, semantic_types="finding")) == 1
    with pytest.raises(InputError, match="only one table of a release"):
        index(file)


MESH = """<?xml version="1.0"?><!DOCTYPE DescriptorRecordSet SYSTEM "nlmdescriptorrecordset_20250101.dtd">
<DescriptorRecordSet>
<DescriptorRecord><DescriptorUI>D000002</DescriptorUI><DescriptorName><String>Gout</String>
</DescriptorName><TreeNumberList><TreeNumber>C05.1</TreeNumber></TreeNumberList><ConceptList>
<Concept PreferredConceptYN="Y"><ConceptUI>M1</ConceptUI><ScopeNote>Crystals.
</ScopeNote><ConceptRelationList><ConceptRelation RelationName="NRW"><Concept1UI>M1</Concept1UI>
<Concept2UI>M2</Concept2UI></ConceptRelation></ConceptRelationList>
<TermList><Term><String>Gouts</String></Term></TermList></Concept>
<Concept PreferredConceptYN="N"><ConceptUI>M2</ConceptUI>
<TermList><Term><String>Podagra</String></Term></TermList></Concept></ConceptList>
</DescriptorRecord>
<DescriptorRecord><DescriptorUI>D000001</DescriptorUI><DescriptorName><String>Joint Diseases
</String></DescriptorName><TreeNumberList><TreeNumber>C05</TreeNumber></TreeNumberList>
</DescriptorRecord></DescriptorRecordSet>"""  # noqa: E501
SUPPLEMENT = """<?xml version="1.0"?><SupplementalRecordSet><SupplementalRecord SCRClass="3">
<SupplementalRecordUI>C000003</SupplementalRecordUI><SupplementalRecordName><String>Lead gout
</String></SupplementalRecordName><HeadingMappedToList><HeadingMappedTo><DescriptorReferredTo>
<DescriptorUI>*D000002</DescriptorUI></DescriptorReferredTo></HeadingMappedTo>
</HeadingMappedToList></SupplementalRecord></SupplementalRecordSet>"""


def test_mesh_and_a_branch_of_it(index, write):
    files = [write("desc.xml", MESH), write("supp.xml", SUPPLEMENT)]
    kb = index(files)
    gout = kb.concept("D000002")
    assert gout.aliases == (Alias("Gouts"), Alias("Podagra", "narrow"))
    assert (gout.definition, gout.groups, gout.parents) == (
        "Crystals.",
        ("DISO",),
        ("MESH:D000001",),
    )
    assert kb.children(gout.id) == ("MESH:C000003",)
    branch = [*index(files, under="D000002").concepts()]
    assert [(c.name, c.parents) for c in branch] == [("Lead gout", (gout.id,)), ("Gout", ())]
    with pytest.raises(InputError, match="--under names D9, which the vocabulary lacks"):
        index(files, under="D9")


@pytest.mark.parametrize(
    ("content", "concept_id"),
    [
        (
            '{"concept_id": "C0018099", "aliases": ["podagra"], "canonical_name": "gout", '
            '"types": ["T047"], "definition": null}',
            "UMLS:C0018099",
        ),
        (
            "code\tlanguage\tterm\tsemantic_tag\tmainterm\n"
            "90560007\tes\tpodagra\tdisorder\t0\n90560007\tes\tgout\tdisorder\t1\n",
            "SNOMEDCT:90560007",
        ),
    ],
    ids=["scispacy", "gazetteer"],
)
def test_other_tools_lists(index, write, content, concept_id):
    [gout] = index(write("terms", content)).concepts()
    assert (gout.id, gout.name, gout.aliases) == (concept_id, "gout", (Alias("podagra"),))
    assert gout.groups == ("DISO",)


def test_an_excel_term_list(index, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    terms = book.create_sheet("Terms")
    for row in (["Our terms"], [], ["Code", "Preferred Term"], [90560007, "Gout"], [None, None]):
        terms.append(row)
    book.save(tmp_path / "t.xlsx")
    assert [(c.id, c.name) for c in index(tmp_path / "t.xlsx").concepts()] == [("90560007", "Gout")]
    terms.append([16551191000119101, "Biopsy"])
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match=r"t.xlsx:6: a spreadsheet has ruined the id 1\.65"):
        index(tmp_path / "t.xlsx")


@pytest.fixture
def publisher(tmp_path):
    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            pass

    (tmp_path / "www").mkdir()
    handler = partial(Quiet, directory=tmp_path / "www")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_url_is_fetched_once_until_it_is_refreshed(cli, publisher, write, tmp_path):
    def names(*flags):
        flags += ("--encoder", "none", "--cache-dir", tmp_path / "cache", "--out", tmp_path / "kb")
        cli("index", f"{publisher}/t.csv?key=secret", *flags)
        return [concept.name for concept in KnowledgeBase.open(tmp_path / "kb").concepts()]

    write("www/t.csv", "id,name\n1,Old\n")
    assert names() == ["Old"]
    write("www/t.csv", "id,name\n1,New\n")
    assert (names(), names("--refresh")) == (["Old"], ["New"])
    (tmp_path / "www/t.csv").unlink()
    with pytest.raises(AssertionError, match=r"t.csv: the server answered 404"):
        names("--refresh")
    assert names() == ["New"]
    assert "secret" not in (tmp_path / "kb/manifest.json").read_text()


def test_published_names(cli, publisher, write, tmp_path, monkeypatch):
    for name, (urls, licence) in downloads.PUBLISHED.items():
        local = [f"{publisher}/{url.rpartition('/')[2]}" for url in urls]
        monkeypatch.setitem(downloads.PUBLISHED, name, downloads.Published(local, licence))
    year = downloads.datetime.date.today().year
    write(f"www/desc{year}.gz", gzip.compress(MESH.encode()))
    write(f"www/supp{year}.gz", gzip.compress(SUPPLEMENT.encode()))
    write("www/Mammalia/Mus_musculus.gene_info.gz", "#tax_id\tGeneID\tSymbol\n10090\t1\tAbc\n")
    flags = ["--encoder", "none", "--cache-dir", tmp_path / "cache", "--out", tmp_path / "kb"]
    said = cli("index", "mesh", "ncbi-gene:mouse", *flags).stderr
    assert "mesh is under the NLM's terms" in said and "Indexed 4 concepts" in said
    assert "one of human, mouse" in cli("index", "ncbi-gene:dodo", *flags, status=2).stderr
