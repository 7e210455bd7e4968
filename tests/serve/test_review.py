import io
import shutil
import zipfile

import httpx
import pytest
from playwright.sync_api import expect

from ligate import read_documents
from ligate.suffixes import SUFFIXES
from tests.helpers import annotated, jsonl

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def run(cli, kb, write, tmp_path):
    first = annotated(f"😀 {MARKUP} [Cystic fibrosis], [MI], [sniffles] and [MI].", MARKUP)
    corpus = write("in.jsonl", jsonl(first, annotated("Another [MI].", "second")))
    cli("link", corpus, "--kb", kb.folder, "--out", tmp_path / "run.jsonl")
    return tmp_path / "run.jsonl"


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda r: r.url.startswith("http://127.0.0.1") or faults.append(r.url))
    expect.set_options(timeout=20_000)
    yield page
    page.close()
    assert not faults


def test_a_review_from_the_keyboard_survives_a_kill(serve, page, run, cli, kb, tmp_path):
    process, url = serve(run)
    page.goto(url)
    current, counts = page.locator("#text .current"), page.locator("#counts")
    expect(current).to_have_text("sniffles")  # the most doubtful
    expect(page.locator("#text")).to_contain_text(MARKUP)
    page.keyboard.press("/")
    page.keyboard.type("common cold\n")
    expect(page.locator("#options li").first).to_contain_text("A viral infection of the nose.")
    page.keyboard.press("1")
    expect(current).to_have_text("MI")
    expect(page.locator("#options li").first).to_contain_text("spelled like “MI”")
    for key in "a2":
        page.keyboard.press(key)
    expect(counts).to_have_text("3 of 5 reviewed")
    expect(current).to_have_text("Cystic fibrosis")
    page.keyboard.press("n")
    expect(counts).to_have_text("4 of 5 reviewed")
    expect(page.locator("#answer")).to_contain_text("Mitral insufficiency")  # in the next document
    page.keyboard.press("u")
    expect(current).to_have_text("Cystic fibrosis")
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_have_text("Saved “Cystic fibrosis” as Cystic fibrosis.")

    process.kill()
    process.wait()
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_contain_text("not saved")
    page.goto(serve(run)[1])
    expect(counts).to_have_text("4 of 5 reviewed")
    with page.expect_download() as download:
        page.select_option("#export", "jsonl")
    download.value.save_as(tmp_path / "reviewed.jsonl")
    [document] = read_documents(tmp_path / "reviewed.jsonl")
    assert [m.gold for m in document.mentions] == [("EX:3",), ("EX:7",), ("EX:8",), ("EX:7",)]
    learned = cli("learn", tmp_path / "reviewed.jsonl", "--kb", kb.folder, "--out", tmp_path / "p")
    assert "Learned 4 examples" in learned.stderr


def test_pasted_text_is_linked_and_learns_from_the_text_before(serve, page, run):
    page.goto(serve()[1])
    for text, answer in (("An old MI.", "Myocardial"), ("A new MI.", "Mitral")):
        page.fill("#pasted", text)
        page.click("#link")
        expect(page.locator("#text")).to_have_text(text)
        expect(page.locator("#answer")).to_contain_text(answer)
        page.locator("#options li", has_text="EX:7").click()
        expect(page.locator("#answer")).to_contain_text("reviewed")
        page.click("#add")
    page.set_input_files("#run", run)
    expect(page.locator("#counts")).to_have_text("2 of 7 reviewed")


def test_every_format_can_be_exported(serve, run):
    with httpx.Client(base_url=serve(run)[1]) as api:
        assert api.post(
            "/review/documents/2/0", json={"ids": ["EX:404"], "repeats": False}
        ).is_error
        api.post("/review/documents/2/0", json={"ids": ["EX:7"], "repeats": False})
        assert api.get("/lookup?term=MI").json()["evidence"]["decided_by"] == "review"
        replies = {name: api.get(f"/review/export?format={name}") for name in SUFFIXES}
    assert [name for name, reply in replies.items() if reply.is_error] == ["sssom"]  # not terms
    assert b"EX:7" in zipfile.ZipFile(io.BytesIO(replies["brat"].content)).read("second.ann")
    assert "EX:7,Mitral insufficiency,reviewed" in replies["csv"].text


def test_a_copy_of_the_database_alone_has_every_decision(serve, run, tmp_path):
    httpx.post(f"{serve(run)[1]}/review/documents/2/0", json={"ids": ["EX:7"], "repeats": False})
    copy = shutil.copy(tmp_path / "review", tmp_path / "copy")
    assert httpx.get(f"{serve('--db', copy)[1]}/lookup?term=MI").json()["ids"] == ["EX:7"]


def test_a_corpus_keeps_its_gold_and_its_relations(serve, write):
    head, rest = "7|t|MI.\n7|a|A cold.\n", "7\t6\t10\tcold\tDISO\tEX:1\n7\tCID\tD1\tD2\n\n"
    corpus = write("c.pubtator", f"{head}7\t0\t2\tMI\tDISO\tEX:6\tstatus=predicted\n{rest}")
    with httpx.Client(base_url=serve(corpus)[1]) as api:
        assert [c["id"] for c in api.get("/review/documents/1/0").json()["options"]][1] == "EX:7"
        api.post("/review/documents/1/0", json={"ids": ["EX:7"], "repeats": False})
        exported = api.get("/review/export?format=pubtator").text
    assert exported == f"{head}7\t0\t2\tMI\tDISO\tEX:7\tstatus=reviewed\n{rest}"


def test_another_file_is_never_taken_for_the_database(cli, kb, run):
    before = run.read_bytes()
    said = cli("serve", "--kb", kb.folder, "--port", 0, "--db", run, status=2).stderr
    assert "cannot be used as a review's database" in said and run.read_bytes() == before


def test_a_review_follows_a_new_profile_but_not_another_vocabulary(
    serve, spawn, cli, run, profile, write, tmp_path
):
    def shown(url):
        return [m["ids"] for m in httpx.get(f"{url}/review/documents/1").json()["mentions"]]

    note = write("note.txt", "A tumor, and severe MI.")
    process, url = serve(note)
    httpx.post(f"{url}/review/documents/1/0", json={"ids": ["EX:14"], "repeats": False})
    assert shown(url) == [["EX:14"], ["EX:6"]]
    process.kill()
    assert shown(serve(note, "--profile", profile)[1]) == [["EX:14"], ["EX:7"]]

    terms = write("t.csv", "id,name\nT:1,tumor\n")
    cli("index", terms, "--out", tmp_path / "t", "--encoder", "none")
    other = ["serve", "--kb", tmp_path / "t", "--port", 0]
    assert "another --db" in cli(*other, note, "--db", tmp_path / "review", status=2).stderr
    assert "linked to another vocabulary" in spawn(*other, run).communicate(timeout=60)[1]
