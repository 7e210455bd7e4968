"""What each release offered is still offered, and what it stored still opens."""

import shutil

import httpx
import pytest

import ligate
from tests.helpers import first_ids
from tests.released.record import HERE, surface

releases = pytest.mark.parametrize("version", sorted(path.stem for path in HERE.glob("*.zip")))


@pytest.fixture
def stored(version, tmp_path):
    shutil.unpack_archive(HERE / f"{version}.zip", tmp_path / version)
    return tmp_path / version


@releases
def test_nothing_is_withdrawn(version, serve):
    offered = surface(httpx.get(f"{serve()[1]}/openapi.json").json())
    released = (HERE / f"{version}.txt").read_text(encoding="utf-8").splitlines()
    assert sorted({*released} - {*offered}) == []


@releases
def test_a_kb_opens_whole(stored, kb):
    linker = ligate.Linker.load(stored / "kb")
    assert [*linker.kb.concepts()] == [*kb.concepts()]
    assert first_ids(linker.link("Sjogren's syndrome and renal failures")) == ["EX:5", "EX:10"]
    assert linker.lookup("mucoviscidossis").ids == ("EX:3",)
    assert linker.lookup("cardiac arrest").evidence["tools"]["dense"]["top"][0]["id"] == "EX:6"


@releases
def test_a_profile_opens_with_what_was_fitted(stored):
    linker = ligate.Linker.load(stored / "kb", profile=stored / "profile", encoder="none")
    links = [linker.lookup(term) for term in ("sniffles", "cystic fibrasus")]
    assert first_ids(links) == ["EX:8", "EX:3"] and all(link.calibrated for link in links)


@releases
def test_a_run_and_its_review_open(stored, serve):
    [document] = ligate.read_documents(stored / "run.jsonl")
    assert [(m.ids, m.status) for m in document.mentions] == [(("EX:6",), "predicted")]
    url = serve(stored / "run.jsonl", "--db", stored / "decisions")[1]
    assert "EX:7,Mitral insufficiency,reviewed" in httpx.get(f"{url}/review/export?format=csv").text
    assert httpx.get(f"{url}/lookup?term=MI").json()["ids"] == ["EX:7"]
