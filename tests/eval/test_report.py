import json

import pytest

from tests.helpers import annotated, jsonl

MARKUP = "</script><img src=x onerror=alert(1)> | *a*"


@pytest.fixture
def corpus(write):
    documents = [
        annotated(f"{MARKUP} [MI/DISO=EX:7] and [cold/DISO=EX:8]", id=f"d{n}") for n in range(120)
    ]
    odd = json.loads(jsonl(annotated("[qqq=EX:1] and [tumor=EX:404]", id=MARKUP)))
    odd["mentions"][0]["type"] = MARKUP
    return write("c.jsonl", jsonl(*documents) + json.dumps(odd))


def test_the_page_stands_alone_filters_and_keeps_text_as_text(browser, cli, corpus, kb, tmp_path):
    cli("eval", corpus, "--kb", kb.folder, "--report", tmp_path / "report.html")
    page, requests, faults = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.goto((tmp_path / "report.html").as_uri())
    errors = page.locator("article")
    assert (errors.count(), page.inner_text("#count")) == (100, "122 of 122")
    assert f"{MARKUP} MI and cold" in errors.first.inner_text()
    assert "Gold EX:7 Mitral insufficiency" in errors.first.inner_text()
    errors.first.locator("summary").click()
    assert '"decided_by": "retrieval"' in errors.first.inner_text()
    page.click("#more")
    assert errors.count() == 122
    page.select_option("#kind", "gold outside the KB")
    assert errors.locator("mark").all_inner_texts() == ["tumor"]
    page.select_option("#kind", "")
    page.fill("#words", "LIVER dis")
    assert errors.locator("mark").all_inner_texts() == ["qqq"]
    assert (page.locator("svg").count(), page.locator("img").count()) == (3, 0)
    assert (len(requests), faults) == (1, [])


def test_markdown_tables_keep_text_as_text(cli, corpus, kb, tmp_path):
    cli("eval", corpus, "--kb", kb.folder, "--report", tmp_path / "report.md")
    text = (tmp_path / "report.md").read_text(encoding="utf-8")
    assert "| Measure | Value | 95% interval |\n| :-- | --: | --: |\n| Recall@1 | 49.6% |" in text
    assert r"| type | \</script\>\<img src=x onerror=alert(1)\> \| \*a\* | 0 | 1 |" in text


def test_a_comparison_has_a_report_too(cli, table, tmp_path):
    runs = [table(f"{n}.tsv", [("<b>", 0, 1, n)]) for n in (0, 1)]
    cli("compare", *runs, "--report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "McNemar" in page and "&lt;b&gt; 0-1" in page
    assert ".html or .md" in cli("compare", *runs, "--report", "report.pdf", status=2).stderr
