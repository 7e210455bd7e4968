import gzip

import pytest

from ligate import Alias, InputError, Linker, build_kb
from tests.helpers import TERMS

OBO = r"""format-version: 1.2
data-version: 2026-01-01
default-namespace: signs

[Term]
id: HP:2 ! a comment
name: Fever
alt_id: HP:20
def: "A \"raised\" temperature." [PMID:1]
synonym: "Pyrexia" EXACT layperson []
synonym: "Hot flush" []
synonym: "Feeling unwell" BROAD []
is_a: HP:404 {source="x"} ! a parent that the file lacks

[Term]
id: HP:3
name: obsolete Ague
is_obsolete: true
replaced_by: HP:4

[Term]
id: HP:4
name: obsolete Febris
is_obsolete: true
replaced_by: HP:2

[Term]
id: HP:5
name: obsolete Vapours
is_obsolete: true

[Typedef]
id: part_of
name: part of
"""


@pytest.fixture
def index(write, tmp_path):
    return lambda content: build_kb(write("source", content), tmp_path / "kb", encoder="none")


def test_obo(index):
    kb = index(OBO)
    fever = kb.concept("HP:2")
    assert len(kb) == 1
    assert (fever.name, fever.definition) == ("Fever", 'A "raised" temperature.')
    assert fever.aliases == (
        ("Pyrexia", "exact"),
        ("Hot flush", "related"),
        ("Feeling unwell", "broad"),
    )
    assert (fever.parents, fever.groups) == (("HP:404",), ("signs",))
    assert kb.manifest["sources"] == [{"file": "source", "release": "2026-01-01"}]


def test_obsolete_and_other_spellings_of_an_id_resolve(index):
    kb = index(OBO)
    for spelling in ("HP:20", "HP:3", "HP:4", "2", " hp:2 ", "HP_2"):
        assert kb.resolve(spelling) == ("HP:2",)
    assert kb.resolve("HP:5") == kb.resolve("OMIM:2") == ()


def test_biosyn_ids_become_curies(index):
    kb = index("D000001|123456||Gout|podagra\n654321||Rare gout\nD000001||Gouty arthritis\n")
    assert kb.concept("OMIM:123456").id == "MESH:D000001"
    assert kb.concept("D000001").aliases == (Alias("podagra"), Alias("Gouty arthritis"))
    assert kb.concept("654321").id == "OMIM:654321"


def test_ctd(index):
    kb = index(
        "# Fields:\n# ChemicalName\tChemicalID\tDefinition\tParentIDs\tSynonyms\n#\n"
        "Salt\tMESH:D000002\tWhite grains.\tMESH:D000003\tNaCl|table salt\n"
    )
    salt = kb.concept("D000002")
    assert (salt.groups, salt.parents, len(salt.aliases)) == (("CHEM",), ("MESH:D000003",), 2)
    assert kb.children("MESH:D000003") == ("MESH:D000002",)


def test_gene_info(index):
    kb = index(
        "#tax_id\tGeneID\tSymbol\tSynonyms\tdbXrefs\tdescription\n"
        "9606\t11\tABC1\t-\tHGNC:HGNC:9|MIM:100001\tfirst gene\n9606\t12\tNEWENTRY\t-\t-\t-\n"
    )
    gene = kb.concept("HGNC:9")
    assert (len(kb), gene.id, gene.species) == (1, "NCBIGene:11", "9606")
    assert gene.aliases == (Alias("first gene"),)
    assert kb.resolve("OMIM:100001") == kb.resolve("11") == ("NCBIGene:11",)
    assert kb.resolve("9") == ()  # a gene that this file lacks, and not HGNC's number


CSV = 'id,name,synonyms\nA1,"Ménière, acute",vertigo|dizziness\n'


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        gzip.compress(CSV.encode(), mtime=0),
        CSV.encode("utf-16"),
        CSV.replace("\n", "\r\n").encode("utf-8-sig"),
        "My terms\n\nCode;Preferred Name;Aliases\nA1;Ménière, acute;vertigo | dizziness\n;;\n",
        'id\tname\tsynonyms\nA1\t"Ménière, acute"\tvertigo|dizziness\n',
        'id,name\nA1,"Ménière, acute"\nA1,vertigo\nA1,dizziness\n',
        '{"id": "A1", "name": "Ménière, acute", "aliases": ["vertigo", "dizziness"]}\n',
    ],
)
def test_a_term_list_reads_the_same_however_it_was_saved(index, content):
    concept = index(content).concept("A1")
    assert concept.name == "Ménière, acute"
    assert [alias.text for alias in concept.aliases] == ["vertigo", "dizziness"]


def test_a_spreadsheets_tsv_with_a_line_break_and_a_column_of_its_own(index, caplog):
    kb = index(
        'id\tname\tdefinition\tsynonyms\tBy\nA\t5" cut\t"One.\n\n""Two""\t."\tgash\tme\nB\tb\n'
    )
    assert (len(kb), kb.concept("A").name, kb.concept("A").aliases) == (
        2,
        '5" cut',
        (Alias("gash"),),
    )
    assert kb.concept("A").definition == 'One.\n\n"Two"\t.'
    assert "columns are not used: By" in caplog.text
    with pytest.raises(InputError, match="source:2: a quoted cell is never closed"):
        index('id\tname\nA\t"open\nB\tb\n')


def test_several_sources_make_one_kb(write, tmp_path, caplog):
    extra = write("extra.csv", "id,name\nEX:3,salty skin disease\nMINE:1,Writer's cramp\n")
    kb = build_kb([TERMS, write("signs.obo", OBO), extra], tmp_path / "kb", encoder="none")
    linker = Linker.load(kb)
    assert linker.lookup("salty skin disease").name == "Cystic fibrosis"
    assert linker.lookup("pyrexia").ids == ("HP:2",)
    assert "no semantic group" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "source:1: the file is empty"),
        (b"\x89PNG\0\0", "source:1: this is a binary file"),
        ("Just some prose.\n", "source:1: this is no vocabulary"),
        ("id,name\n", "source:1: the file holds no concepts"),
        ("id,name\nA,ok\nB,\n", "source:3: this term has no name"),
        ("id,name\nA,Pain, chronic\n", "source:2: this row has 3 cells"),
        ('id,name\nA,ok\nB,"never closed\nC,x\n', "source:3: this row is not valid CSV"),
        (b"id,name\nA,M\xe9ni\xe8re\n", "source:2: the text is not UTF-8"),
        ('{"id": "A", "name": {"en": "x"}}', "source:1: the name value is not text"),
        ("D000001||Gout\nno separator\n", "source:2: this line lacks an id or a name"),
        ("[Term]\nid: X:1\nname: x\nsynonym: bare EXACT\n", "source:4: this synonym is not quoted"),
        (gzip.compress(CSV.encode(), mtime=0)[:-12], "damaged or cut short"),
    ],
)
def test_a_bad_vocabulary_is_named_and_leaves_no_kb(index, tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        index(content)
    assert not [path for path in tmp_path.iterdir() if path.is_dir()]


def test_real_medic(medic):
    assert len(medic) == 11_865
    assert medic.resolve("OMIM:277900") == medic.resolve("D006527") == ("MESH:D006527",)


@pytest.mark.parametrize(
    ("file", "term", "expected"),
    [
        ("medic/medic_06Jul2012.txt.gz", "wilson disease", "MESH:D006527"),
        ("doid/doid.obo.gz", "hemangiosarcoma", "DOID:0001816"),
        ("ncbi-gene/Saccharomyces_cerevisiae.gene_info.gz", "CDC28", "NCBIGene:852457"),
    ],
)
def test_real_vocabularies(data, tmp_path, file, term, expected):
    kb = build_kb(data / file, tmp_path / "kb", encoder="none")
    assert Linker.load(kb).lookup(term).ids == (expected,)
