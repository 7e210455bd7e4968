import pytest
from statsmodels.stats.contingency_tables import mcnemar

from tests.helpers import annotated, jsonl
from tests.scripted import pick, shown


@pytest.mark.parametrize(("fixed", "broken"), [(0, 0), (1, 0), (9, 2), (7, 7), (600, 700)])
def test_mcnemar_agrees_with_statsmodels(figures, table, fixed, broken):
    outcomes = [(0, 1)] * fixed + [(1, 0)] * broken + [(1, 1)] * 5 + [(0, 0)] * 3
    runs = [
        table(f"{side}.tsv", [(n % 7, n, 1, pair[side]) for n, pair in enumerate(outcomes)])
        for side in (0, 1)
    ]
    second = figures("compare", *runs)["runs"][1]
    assert second["mcnemar_p"] == pytest.approx(mcnemar([[5, broken], [fixed, 3]]).pvalue)
    assert (len(second["fixed"]), len(second["broken"])) == (fixed, broken)
    assert second["difference"]["value"] == pytest.approx((fixed - broken) / len(outcomes))


def test_the_bootstrap_is_paired(figures, table):
    """Documents differ a great deal, but the second run fixes one mention in each."""
    runs = [
        table(
            f"{more}.tsv",
            [(d, n, 1, int(n < d + more)) for d in range(10) for n in range(10)][::step],
        )
        for more, step in ((0, 1), (1, -1))
    ]
    second = figures("compare", *runs)["runs"][1]
    assert second["difference"]["interval"] == pytest.approx([0.1, 0.1])
    assert second["recall@1"]["interval"][0] < 0.45


def test_runs_over_different_mentions_are_refused(cli, table):
    one, other = table("a.tsv", [("d", 0, 1, 1), ("d", 5, 1, 1)]), table("b.tsv", [("d", 0, 1, 1)])
    assert "a.tsv, such as 5-6 of document d" in cli("compare", one, other, status=2).stderr
    regraded = table("c.tsv", [("d", 0, 2, 1)])
    assert "different gold ids for 0-1" in cli("compare", other, regraded, status=2).stderr


def test_without_gold_the_changes_are_listed(cli, figures, kb, profile, write, tmp_path):
    corpus = write("c.jsonl", jsonl(annotated("[MI=EX:7] and [cold=EX:8]")))
    runs = [tmp_path / "plain.jsonl", tmp_path / "learned.jsonl"]
    for run, flags in zip(runs, ([], ["--profile", profile]), strict=True):
        cli("link", corpus, "--kb", kb.folder, *flags, "--out", run)
    [change] = figures("compare", *runs)["runs"][1]["changed"]
    assert (change["text"], change["before"], change["after"]) == ("MI", ["EX:6"], ["EX:7"])
    assert "There is no gold" in cli("compare", *runs).stdout
    assert figures("compare", *runs, "--gold", corpus)["runs"][1]["fixed"][0]["text"] == "MI"


def test_an_ablation_drops_each_tool(figures, llm_flags, server, profile, write):
    corpus = annotated("Cystic fibrosis (CF). [CF=EX:3], [sniffles=EX:8], [MI=EX:6]")
    server.script = lambda request: pick(
        next((i for i in ("EX:8", "EX:6") if i in shown(request)[:2]), "none")
    )
    runs = figures("eval", write("c", jsonl(corpus)), *llm_flags, "--profile", profile, "--ablate")[
        "runs"
    ]
    assert {
        run["name"]: [each["text"] for each in run["broken"]]
        for run in runs
        if "ranker" not in run["name"]
    } == {
        "all tools": [],
        "without abbreviations": ["CF"],
        "without lexical": ["CF"],
        "without examples": ["sniffles"],
        "without memory": [],
        "without composites": [],
        "without the LLM": ["MI"],
    }


def test_a_sweep_gives_accuracy_against_tokens_within_one_budget(
    cli, figures, llm_flags, server, profile, write
):
    server.script = lambda request: pick(shown(request)[-1], prompt_tokens=10 * len(shown(request)))
    command = [
        "eval",
        write("c", jsonl(annotated("[copper overload=EX:2]"))),
        *llm_flags,
        "--profile",
        profile,
    ]
    command += ["--no-cache", "--sweep", "candidates=1,2", "--sweep", "examples=0,1"]
    assert cli(*command, "--dry-run").stdout.count("Likely:  1 calls") == 4
    runs = figures(*command)["runs"]
    assert [
        (run["name"], run["recall@1"]["value"], run["usage"]["prompt_tokens"]) for run in runs[1:3]
    ] == [
        ("1 candidates, 1 examples", 0, 10),
        ("2 candidates, 0 examples", 1, 20),
    ]
    assert [run["usage"]["calls"] for run in figures(*command, "--max-calls", 3)["runs"]] == [
        1,
        1,
        1,
        0,
    ]
