import pytest

from ligate import Document, InputError, Linker, Mention, build_kb
from tests.helpers import annotated, first_ids

TERMS = """id,name,synonyms,group,species,parents
D:0,Diseases,,DISO,,
D:1,Breast cancer,breast tumor,DISO,,D:0
D:2,Ovary cancer,ovary tumor,DISO,,D:0
D:3,Lung tumor,,DISO,,D:0
D:4,Head and neck cancer,,DISO,,D:0
D:5,Neck cancer,,DISO,,D:0
D:6,Head cancer,,DISO,,D:0
D:7,Neurofibromatosis type 1,,DISO,,D:0
D:8,Neurofibromatosis type 2,,DISO,,D:0
D:9,Thrombosis,,DISO,,D:0
D:10,Hemolytic anemia,,DISO,,D:0
D:11,Sjögren syndrome,,DISO,,D:0
G:1,SMAD2,,GENE,9606,D:0
G:2,SMAD3,,GENE,9606,D:0
G:3,Smad2,,GENE,10090,D:0
G:4,TERT,,GENE,9606,D:0
G:5,Tert,telomerase,GENE,10090,D:0
G:6,RAD51,,GENE,9606,D:0
G:7,RAD51,,GENE,559292,D:0
G:8,PPARG,,GENE,9606,D:0
G:9,PPARA,,GENE,9606,D:0
G:10,TNF-alpha,,GENE,9606,D:0
C:1,Calcium,,CHEM,,
C:2,Cobalt,,CHEM,,
C:3,Carbon monoxide,,CHEM,,
C:4,Sodium chloride,,CHEM,,
C:5,Chlorides,,CHEM,,
C:6,Chlorine,,CHEM,,
C:7,Valproic acid,,CHEM,,
C:8,Iron,,CHEM,,
"""


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    (folder / "terms.csv").write_text(TERMS, encoding="utf-8")
    return Linker.load(build_kb(folder / "terms.csv", folder / "kb", encoder="none"))


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("ovarian cancers", "D:2"),
        ("tumours of the breast", "D:1"),
        ("lung cancer", "D:3"),  # the other names show that a cancer is a tumor here
        ("type II neurofibromatosis", "D:8"),
        ("thrombotic", "D:9"),
        ("haemolytic anaemias", "D:10"),
        ("Sjogren syndrome", "D:11"),
        ("TNF-α", "G:10"),
        ("PPAR-γ", "G:8"),
        ("hTERT", "G:4"),
        ("mTERT", "G:5"),
        ("Ca2+", "C:1"),
        ("Ca²⁺", "C:1"),
        ("Fe(III)", "C:8"),
        ("Co", "C:2"),
        ("CO", "C:3"),
        ("NaCl", "C:4"),
        ("Cl−", "C:5"),
        ("sodium valproate", "C:7"),
    ],
)
def test_variation(mixed, term, expected):
    assert mixed.lookup(term).ids == (expected,)


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("breast and ovarian cancer", {"D:1", "D:2"}),
        ("cancers of the breast, lung, or ovary", {"D:1", "D:2", "D:3"}),
        ("neurofibromatosis types 1 and 2", {"D:7", "D:8"}),
        ("SMAD2/3", {"G:1", "G:2"}),
        ("PPARα/γ", {"G:8", "G:9"}),
        ("head and neck cancer", {"D:4"}),
        ("cancers of the head and neck", {"D:4"}),
    ],
)
def test_composites(mixed, term, expected):
    assert {*mixed.lookup(term).ids} == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We deleted [RAD51].", ["G:6"]),
        ("DNA repair in Saccharomyces cerevisiae. We deleted [RAD51].", ["G:7"]),
        ("A yeast two-hybrid screen found [RAD51].", ["G:6"]),
        ("Unlike yeast [RAD51], human [RAD51] is essential.", ["G:7", "G:6"]),
        ("Patients lacked [SMAD2]. In mice, [SMAD2] was lethal.", ["G:1", "G:3"]),
        ("Human cells express [telomerase].", ["G:4"]),  # a name of the mouse's gene alone
    ],
)
def test_species(mixed, text, expected):
    assert first_ids(mixed.link(annotated(text))) == expected


@pytest.mark.parametrize("species", ["yeast", "4932", "NCBITaxon:559292"])
def test_the_species_can_be_set(mixed, species):
    links = Linker.load(mixed.kb, species=species).link(annotated("Human [RAD51] and [Ca2+]"))
    assert first_ids(links) == ["G:7", "C:1"]
    assert "G:6" not in [candidate.id for candidate in links[0].candidates]


def test_no_tool_overrules_the_species_that_was_set(mixed):
    document = Document("RAD51", [Mention(0, 5, extra={"candidates": ["G:6"]})])
    answers = [
        first_ids(Linker.load(mixed.kb, tools="given", species=species).link(document))
        for species in ("human", "yeast")
    ]
    assert answers == [["G:6"], ["G:7"]]


def test_an_unknown_species_is_named(mixed):
    with pytest.raises(InputError, match=r"species 'rat'.*human, mouse, budding yeast"):
        Linker.load(mixed.kb, species="rat")


def test_the_root_is_never_a_fallback(mixed):
    assert "D:0" not in [candidate.id for candidate in mixed.lookup("odd diseases").candidates]
    assert mixed.lookup("disease").ids == ("D:0",)


def test_below_a_confidence_the_ids_are_empty_and_the_rest_is_kept(mixed):
    document = annotated("[Thrombosis] and [neurofibromatosis]")
    sure, unsure = Linker.load(mixed.kb, min_confidence=0.8).link(document)
    assert (sure.ids, unsure.ids, unsure.name) == (("D:9",), (), None)
    assert (unsure.confidence, unsure.candidates) == (
        mixed.link(document)[1].confidence,
        mixed.link(document)[1].candidates,
    )
    assert not sure.calibrated
