import pytest

from ligate import Linker
from tests.helpers import annotated


@pytest.mark.parametrize(
    ("text", "term"),
    [
        ("He has Wilson disease (WD). [WD] is rare.", "Wilson disease"),
        ("[WD] first. Then Wilson disease (WD; MIM 277900).", "Wilson disease"),
        ("She has CF (cystic fibrosis). [CF] is inherited.", "cystic fibrosis"),
        ("Patients with multiple myeloma (MM) and [MM].", "multiple myeloma"),
        ("Both cystic fibrosis (CF) and Wilson disease (WD). [WD]", "Wilson disease"),
        ("In myotonic dystrophy (DM), [DM] worsens.", "myotonic dystrophy"),
        ("Tumor necrosis factor alpha (TNF-α) and [TNF-α].", "Tumor necrosis factor alpha"),
        ("Ventricular septal defects (VSDs): one [VSD].", "Ventricular septal defect"),
        ("In [multiple myeloma] ([TP53]).", "TP53"),
        ("Given [cisplatin] ([CDDP]).", "cisplatin"),
        ("Wilson disease (WD) and [juvenile WD].", "juvenile Wilson disease"),
        ("Wilson disease (WD) and [WD-related cirrhosis].", "Wilson disease-related cirrhosis"),
        ("Wilson disease (WD) and [WDR5].", "WDR5"),
        (
            "[glucose-6-phosphate dehydrogenase (G6PD) deficiency]",
            "glucose-6-phosphate dehydrogenase deficiency",
        ),
        ("Wilson disease (WD) and severe WD (SWD). [SWD]", "severe Wilson disease"),
        ("Some men in the hospital (Smith et al., 2004). [Smith]", "Smith"),
        ("A mixed myeloma model (MMM) and multiple myeloma (MM). [MM]", "multiple myeloma"),
        ("New cases (n = 12) of [n].", "n"),
        ("Severe cystic fibrosis (WD) and [WD].", "WD"),
    ],
)
def test_the_term_that_is_searched(linker, text, term):
    assert linker.link(annotated(text))[-1].evidence["term"] == term


def test_a_definition_overrules_the_kb_in_its_own_document_only(linker):
    defined, bare = annotated("Mitral insufficiency (MI). [MI] again."), annotated("[MI] again.")
    assert [linked.links[0].ids for linked in linker.stream([defined, bare])] == [
        ("EX:7",),
        ("EX:6",),
    ]


def test_expansion_can_be_switched_off(kb):
    [link] = Linker.load(kb, tools=["lexical"]).link(annotated("Wilson disease (WD). [WD]"))
    assert link.evidence["term"] == "WD"
