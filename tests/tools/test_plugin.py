import pytest

from examples.ward_shorthand import Shorthand
from ligate import Candidate, InputError, LigateError, Linker
from ligate.tools import Ranking, check_tool
from ligate.tools.lexical import Lexical
from ligate.tools.terms import Terms
from tests.helpers import ROOT, annotated, parsed


class Scripted:
    name = "mine"

    def __init__(self, answer):
        self.rank = lambda queries: [answer(query) for query in queries]


def ranks(*ids):
    return Scripted(lambda query: Ranking([Candidate(i, "", 1 / n) for n, i in enumerate(ids, 1)]))


def test_the_example_and_a_built_in_tool_conform(kb):
    hpo = Linker.load("hpo", encoder="none").kb
    check_tool(Shorthand(hpo), hpo, ["floppy baby"])
    check_tool(Lexical([kb.names], 20, Terms([kb.names])), kb, ["insulin", "wilson"])


@pytest.mark.parametrize(
    ("tool", "complaint"),
    [
        (object(), "needs a `name`"),
        (ranks(), "abstains on every term"),
        (ranks("EX:999"), "EX:999 is not in the KB"),
        (ranks("EX:1", "EX:1"), "twice"),
        (ranks("EX:1"), "outside the query's group"),
        (Scripted(lambda query: Ranking([Candidate("EX:1", "", 7)])), "from 0 to 1"),
        (Scripted(lambda query: Ranking(notes={"x": object()})), "plain JSON"),
    ],
)
def test_the_conformance_test_finds_faults(kb, tool, complaint):
    with pytest.raises(AssertionError, match=complaint):
        check_tool(tool, kb, ["liver"])


@pytest.mark.parametrize("module", ["examples/ward_shorthand.py", "examples.ward_shorthand"])
def test_the_example_plugs_in_from_the_command_line(cli, monkeypatch, module):
    monkeypatch.chdir(ROOT)
    result = cli(
        "lookup", "FTT", "--kb", "hpo", "--encoder", "none", "--tools", f"{module}:Shorthand"
    )
    [mention] = parsed(result.stdout)[0]["mentions"]
    assert mention["name"] == "Failure to thrive"
    assert {"lexical", "shorthand"} <= set(mention["evidence"]["tools"])


def test_a_tool_votes_by_its_weight(kb):
    tool = ranks("OMIM:277900", "EX:3")
    assert Linker.load(kb, tools=[tool]).lookup("cystic fibrosis").name == "Wilson disease"
    quiet = Linker.load(kb, tools=[tool], weights={"mine": 0.5})
    assert quiet.lookup("cystic fibrosis").name == "Cystic fibrosis"


def test_a_tool_never_sees_gold(kb):
    seen = []
    spy = Scripted(lambda query: seen.append(repr(query)) or Ranking())
    Linker.load(kb, tools=[spy]).link(annotated("[gout/CompositeMention=SECRET:1]"))
    assert "gout" in seen[0]
    assert "SECRET" not in seen[0] and "CompositeMention" not in seen[0]


def test_an_id_outside_the_kb_never_comes_out(kb):
    linker = Linker.load(kb, tools=[ranks("EX:999")])
    link = linker.lookup("hepatopathy")
    assert (link.ids, linker.failures) == (("EX:1",), 1)
    assert link.evidence["tools"]["mine"]["error"] == "not in the KB: EX:999"


def test_faulty_tools_are_named(kb):
    with pytest.raises(LigateError, match=r"the tool mine failed .*ZeroDivisionError"):
        Linker.load(kb, tools=[Scripted(lambda query: 1 / 0)]).lookup("x")
    with pytest.raises(InputError, match="the tool nowhere:Tool cannot be loaded"):
        Linker.load(kb, tools=["nowhere:Tool"])
