import asyncio
import runpy
import sys

from tests.helpers import ROOT
from tests.scripted import completion


def test_the_official_mcp_client_can_use_every_tool(kb):
    from mcp import Client, StdioServerParameters

    async def use():
        arguments = ["-m", "ligate", "mcp", "--kb", str(kb.folder)]
        async with Client(StdioServerParameters(command=sys.executable, args=arguments)) as client:
            calls = [
                ("link_text", {"text": " A cold."}),
                ("search_concepts", {"query": "heart attack"}),
                ("read_concept", {"id": "EX:1"}),
                ("read_concept", {"id": "EX:404"}),
            ]
            return (await client.list_tools()).tools, [await client.call_tool(*c) for c in calls]

    tools, (linked, found, read, unknown) = asyncio.run(asyncio.wait_for(use(), 90))
    assert [tool.name for tool in tools] == ["link_text", "search_concepts", "read_concept"]
    assert [(k["start"], k["ids"]) for k in linked.structured_content["links"]] == [(3, ["EX:8"])]
    assert found.structured_content["concepts"][0]["id"] == "EX:6"
    assert read.structured_content["child_count"] == 2
    assert unknown.is_error and "no concept 'EX:404'" in unknown.content[0].text


def test_the_example_of_an_agent_with_ligates_tools(server, monkeypatch, capsys):
    calls = [("link_text", {"text": "A girl with seizures."}), ("read_concept", {"id": "HP:0"})]
    server.replies(completion(calls=calls, finish="tool_calls"), completion("Done."))
    monkeypatch.setattr(sys, "argv", ["agent_tools.py", "m", server.url])
    runpy.run_path(str(ROOT / "examples/agent_tools.py"))
    found, refused = (message["content"] for message in server.requests[1]["messages"][-2:])
    assert "HP:0001250" in found and "no concept 'HP:0'" in refused
    assert "ai: Done." in capsys.readouterr().out


def test_the_example_of_ligate_as_a_node_with_a_checkpointer(capsys):
    runpy.run_path(str(ROOT / "examples/subgraph.py"))
    assert capsys.readouterr().out == "To approve: ['Seizure']\nApproved: ['Seizure']\n"


def test_spacy(kb, tmp_path):
    import spacy

    nlp = spacy.blank("en")
    patterns = [{"label": "GENE", "pattern": "insulin"}, {"label": "DISO", "pattern": "MI"}]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    nlp.add_pipe("ligate", config={"kb": str(kb.folder), "options": {"top_k": 5}})
    nlp.to_disk(tmp_path)
    first, empty = spacy.load(tmp_path).pipe(["MI after insulin", "Nothing"])
    assert [entity.kb_id_ for entity in first.ents] == ["EX:6", "EX:31"] and not empty.ents
    assert [concept for concept, _ in first.ents[0]._.kb_ents][:2] == ["EX:6", "EX:7"]
    assert nlp("insulin").ents[0].kb_id_ == "EX:31" and first.to_bytes()


def test_links_as_a_table(linker):
    from tests.helpers import annotated

    document = annotated("[<b>cold] and [tumor]", "d7")
    links, [linked] = linker.link(document), linker.stream([document])
    assert "<td>&lt;b&gt;cold</td>" in links._repr_html_() == linked._repr_html_()
    assert links.to_pandas()["name"].tolist() == ["Common cold", "Tumor"]
    assert linked.to_pandas()["document"].tolist() == ["d7", "d7"]
