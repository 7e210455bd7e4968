import faiss
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ligate import Linker, build_kb
from ligate.kb import indexing, vectors
from tests.helpers import annotated


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("SJOGREN'S SYNDROME", "EX:5"),
        ("Sjo\u0308gren syndrome", "EX:5"),
        ("TNF‑α", "EX:30"),
        ("TNFalpha", "EX:30"),
        ("Wiskott–Aldrich  syndrome", "EX:11"),
        ("CAT", "EX:34"),
        ("Cat", "EX:35"),
    ],
)
def test_folded_forms_match_exactly(linker, term, expected):
    link = linker.lookup(term)
    assert link.ids == (expected,)
    assert link.evidence["tools"]["lexical"]["top"][0]["score"] == 1


@pytest.mark.parametrize(
    ("term", "expected"),
    [("cystic fibrossis", "EX:3"), ("myeloma, multiple", "EX:4"), ("tumours", "EX:13")],
)
def test_near_matches(linker, term, expected):
    assert linker.lookup(term).ids == (expected,)


def test_an_exact_synonym_beats_a_related_one(linker):
    assert [c.id for c in linker.lookup("copper overload").candidates[:2]] == ["EX:9", "EX:2"]


@pytest.mark.parametrize("term", ["qqxzj", "???", "漢字"])
def test_nothing_to_go_on_gives_no_concept(linker, term):
    link = linker.lookup(term)
    assert (link.ids, link.name, link.confidence) == ((), None, 0)


@given(st.text(min_size=1).filter(str.strip))
def test_any_term_gives_distinct_candidates_and_a_confidence(linker, term):
    link = linker.lookup(term)
    assert len({c.id for c in link.candidates}) == len(link.candidates)
    assert 0 <= link.confidence <= 1


def test_an_exact_name_stays_sure_among_variants_that_an_encoder_finds_alike(write, tmp_path):
    grades = ("", "Mild ", "Moderate ", "Severe ", "Profound ")
    rows = "".join(f"G:{n},{grade}global developmental delay\n" for n, grade in enumerate(grades))
    kb = build_kb(write("terms.csv", f"id,name\n{rows}"), tmp_path / "kb", encoder="minilm")
    link = Linker.load(kb).lookup("global developmental delay")
    assert link.ids == ("G:0",) and link.confidence > 0.9


def test_dense_retrieval_finds_what_shares_no_letters(dense_kb):
    assert Linker.load(dense_kb).lookup("cancer").ids == ("EX:13",)
    assert Linker.load(dense_kb, encoder="none").lookup("cancer").ids != ("EX:13",)


@pytest.fixture(scope="module", params=["exact", "compressed"])
def crowded(tmp_path_factory, request):
    """One concept with hundreds of aliases, many near it, and a far one in a group of its own."""
    folder = tmp_path_factory.mktemp("crowded")
    rows = [f"BIG,renal pain,{'|'.join(f'renal pain {n}' for n in range(400))},DISO"]
    rows += [f"N{n},renal disorder with variant {n} pain,,DISO" for n in range(60)]
    rows += ["DRUG,renal pain relief tablets,,CHEM"]
    (folder / "terms.csv").write_text("id,name,synonyms,group\n" + "\n".join(rows))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(indexing, "CHUNK", 150)
        patch.setattr(vectors, "_SHARD_ROWS", 150)
        patch.setattr(vectors, "EXACT_ROWS", 1000 if request.param == "exact" else 10)
        kb = build_kb(folder / "terms.csv", folder / "kb", encoder="minilm")
    assert len([*kb.folder.glob("*.faiss")]) == 4
    return kb


@pytest.mark.parametrize("tool", ["lexical", "dense"])
def test_top_k_counts_concepts(crowded, tool):
    candidates = Linker.load(crowded, tools=[tool]).lookup("renal pain").candidates
    assert (candidates[0].id, len({c.id for c in candidates})) == ("BIG", 20)


@pytest.mark.parametrize("tool", ["lexical", "dense"])
def test_a_group_is_searched_inside_the_index(crowded, tool):
    link = Linker.load(crowded, tools=[tool]).lookup("renal pain", type="Chemicals & Drugs")
    assert [c.id for c in link.candidates] == ["DRUG"]


def test_a_names_own_vector_has_a_cosine_of_one(crowded):
    linker = Linker.load(crowded, tools="dense")
    links = [linker.lookup(f"renal disorder with variant {n} pain") for n in range(60)]
    assert [link.ids for link in links] == [(f"N{n}",) for n in range(60)]
    scores = [link.evidence["tools"]["dense"]["top"][0]["score"] for link in links]
    assert scores == pytest.approx([1] * 60, abs=2e-4)


def test_clusters_stay_even_so_that_a_search_reads_few_rows(tmp_path):
    chance = np.random.default_rng(0)
    topics = chance.standard_normal((1000, 768))
    rows = topics[chance.integers(1000, size=20_000)] + 0.7 * chance.standard_normal((20_000, 768))
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    vectors.write_vectors(tmp_path / "v", lambda: [rows], len(rows), exact=False)
    index = faiss.read_index(str(tmp_path / "v.0000.faiss"))
    assert index.invlists.imbalance_factor() < 1.5


def test_a_batch_in_a_group_finds_what_each_term_finds_alone(crowded, monkeypatch):
    monkeypatch.setattr(vectors, "_COPIED", 64)
    terms = [f"renal pain variant {n}" for n in range(20)]
    run = Linker.load(crowded, tools="dense").stream(annotated(f"[{t}/DISO]") for t in terms)
    alone = Linker.load(crowded, tools="dense")
    assert [d.links[0].candidates for d in run] == [
        alone.lookup(t, "DISO").candidates for t in terms
    ]
