import json
import shutil

import pytest
import torch
from tokenizers.processors import TemplateProcessing

from ligate import Candidate, Document, InputError, Linker, build_kb
from ligate.longbel import checkpoint
from ligate.longbel.decoder import Decoder
from ligate.longbel.layouts import Paper, Span, Stream
from ligate.longbel.recipe import VIEWS
from ligate.tools import Ranking
from ligate.tools.lexicons import Lexicons
from tests.helpers import annotated, jsonl, parsed
from tests.scripted import completion


@pytest.fixture(scope="module")
def tokens(base):
    return checkpoint.add_markers(*checkpoint.load(base, "cpu"))


@pytest.fixture
def prompts(monkeypatch):
    """Every prompt's tokens, as the decoder gets them."""
    seen, decode = [], Decoder.decode
    monkeypatch.setattr(
        Decoder, "decode", lambda self, p: seen.extend(x.tokens for x in p) or decode(self, p)
    )
    return seen


@pytest.mark.parametrize("views", [*VIEWS, "all"])
def test_each_view_and_their_ensemble_link_what_was_learned(cli, kb, trained, lessons, views):
    flags = ["--kb", kb.folder, "--generator", trained, "--preset", "longbel", "--views", views]
    run = parsed(cli("link", "-", *flags, stdin=jsonl(*lessons[:4])).stdout)
    mentions = [mention for document in run for mention in document["mentions"]]
    assert [m["ids"] for m in mentions] == [[*m.ids] for d in lessons[:4] for m in d.mentions]
    assert mentions[-2]["name"] == "Liver disease + Kidney failure"
    assert list(mentions[0]["evidence"]["tools"]) == ["generator"]
    assert len(mentions[0]["evidence"]["tools"]["generator"]["views"]) == (
        4 if views == "all" else 1
    )


def test_views_can_have_checkpoints_of_their_own(kb, train, tmp_path):
    folders = [tmp_path / "local", tmp_path / "global"]
    for folder in folders:
        train(folder, views=folder.name)
    link = Linker.load(kb, generator=folders, preset="longbel").lookup("cold")
    assert list(link.evidence["tools"]["generator"]["views"]) == ["local", "global"]
    with pytest.raises(InputError, match=r"not trained for the view memory. Its views are local"):
        Linker.load(kb, generator=folders[0], views="memory")


def test_answers_keep_to_the_group(kb, trained):
    link = Linker.load(kb, generator=trained, preset="longbel").lookup("heart attack", type="CHEM")
    assert {candidate.id for candidate in link.candidates} <= {
        "EX:20",
        "EX:21",
        "EX:22",
    } and link.ids


def test_memory_holds_the_fused_answers_and_only_doubt_is_decoded(kb, trained, tokens, prompts):
    class Stubborn:
        name, costly = "stubborn", True

        def rank(self, queries):
            return [Ranking([Candidate("EX:21", "", 1)]) for _ in queries]

    linker = Linker.load(kb, generator=trained, views="global+memory", tools=[Stubborn()])
    linker.link(annotated("Cystic fibrosis (CF). [CF], [sniffles] {and} [MI]."))
    assert len(prompts) == 2 and prompts[1][: len(prompts[0])] == prompts[0]
    assert tokens.tokenizer.decode(prompts[1]).splitlines()[2:] == [
        "Cystic fibrosis (CF). [CF], sniffles (and): cystic fibrosis = cystic fibrosis",
        "fibrosis (CF). CF, [sniffles] (and) MI.: sniffles = cisplatin",
        "CF, sniffles (and) [MI].: mi =",
    ]


def test_the_planner_can_run_the_generator(judged, server, trained, lessons):
    server.replies(completion(calls=[("run_generator", {})]))
    link = judged(generator=trained, policy="planner", steps=1).link(lessons[0])[0]
    assert link.evidence["tools"]["planner"]["calls"][0]["result"][0] == link.ids[0] == "EX:8"


@pytest.mark.parametrize("layout", ["stream", "paper"])
def test_no_concept_is_lost_and_every_name_is_one_concepts(kb, tokens, cache, layout):
    lexicons = Lexicons(kb, tokens, layout, cache)
    for group in (None, *kb.groups):
        lexicon = lexicons(group)
        leaves = (lexicon.trie.tokens < 0).nonzero()[0].tolist()
        assert len({tuple(lexicon.trie.path(leaf)) for leaf in leaves}) == len(leaves)
        assert set(map(lexicon.concept_id, leaves)) == {
            c.id for c in kb.concepts() if group in (None, *c.groups)
        }
    assert lexicons("CHEM").name_for("EX:22", "insulin").lower() == "insulin"
    assert lexicons("DISO").name_for("EX:7", "MI regurgitating") == "mitral regurgitation"


def test_a_shared_name_gets_its_species_or_its_id(write, tmp_path, tokens):
    terms = write("t.csv", "id,name,species\nG:1,ABC,9606\nG:2,ABC,10090\nG:3,ABC,10090\n")
    kb = build_kb(terms, tmp_path / "kb", encoder="none")
    for _ in range(2):
        lexicon = Lexicons(kb, tokens, "paper", tmp_path)(None)
        assert [lexicon.name_for(f"G:{n}", "ABC") for n in (1, 2)] == ["ABC (human)", "ABC (G:2)"]
        next(tmp_path.glob("tries/*/idf.json")).write_text("a damaged cache is built again")


PAPER = {
    "local": "### Context\nThen [PET] was suspected.\n\n### Prediction\n[PET]{Disorders}",
    "global": "### Context\nCase report\nShe had hypertension. Then [PET] was suspected.\n\n"
    "### Prediction\n[PET]{Disorders}",
    "memory": "### Context\nThen [PET] was suspected.\n\n### Previous Normalizations\n"
    "[hypertension]{Disorders} High blood pressure\n\n### Prediction\n[PET]{Disorders}",
    "global+memory": "### Context\nCase report\nShe had hypertension. Then [PET] was suspected.\n\n"
    "### Previous Normalizations\n[hypertension]{Disorders} High blood pressure\n\n"
    "### Prediction\n[PET]{Disorders}",
}
CASE = annotated(
    "Case report She\nhad\u00a0[hypertension/Disorders]. Then [PET/Disorders] was suspected."
)


@pytest.mark.parametrize("view", VIEWS)
def test_the_papers_prompts(tokens, view):
    first, second = (Span(m.start, m.end, m.text, "Disorders") for m in CASE.mentions)
    layout = Paper(tokens, view, 1024, CASE.text, [12])
    assert ("Normalizations\nNone\n" in tokens.tokenizer.decode(layout.prompt(first))) == (
        "memory" in view
    )
    layout.remember(first, ["High blood pressure"])
    assert layout.prompt(second) == tokens.encode(PAPER[view])


@pytest.fixture
def published(base, tmp_path):
    """A small checkpoint laid out as the published ones are, with a BOS token as Llama has."""
    folder = tmp_path / "published"
    model, tokenizer = checkpoint.load(base, "cpu")
    checkpoint.add_markers(model, tokenizer)
    bos = tokenizer.bos_token
    tokenizer.backend_tokenizer.post_processor = TemplateProcessing(
        f"{bos} $A", special_tokens=[(bos, tokenizer.bos_token_id)]
    )
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    config = json.loads((folder / "config.json").read_text())
    config |= {"model_type": "llama_longbel", "auto_map": {"AutoConfig": "longbel.Config"}}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "longbel.py").write_text("raise SystemExit('remote code ran')")
    (folder / "candidate_trie.pkl").write_bytes(b"never opened")
    (folder / "text_to_code.json").write_text(
        json.dumps({"Disorders": {"High blood pressure": "C0020538"}})
    )
    return folder, tokenizer


def test_a_published_checkpoint_loads_as_plain_llama(published, kb, write, tmp_path, prompts):
    folder, tokenizer = published
    terms = write("t.csv", "id,name,group\nUMLS:C0020538,Hypertension,DISO\nUMLS:C1,Salt,CHEM\n")
    linker = Linker.load(
        build_kb(terms, tmp_path / "kb", encoder="none"), generator=folder, preset="longbel"
    )
    links = linker.link(Document(CASE.text, CASE.mentions, passages=[12]))
    assert links[0].ids == ("UMLS:C0020538",)
    assert (
        prompts[1] == tokenizer.encode(PAPER["global+memory"])
        and prompts[1][0] == tokenizer.bos_token_id
    )
    assert linker.lookup("salt", type="CHEM").ids == ("UMLS:C1",)  # which its own names lack
    with pytest.raises(InputError, match="another vocabulary, with ids such as C0020538"):
        Linker.load(kb, generator=folder)


def test_a_checkpoint_that_does_not_fit_is_refused(published, base, trained, kb, write, tmp_path):
    other = build_kb(
        write("t.csv", "id,name\nUMLS:C0020538,Hypertension\n"), tmp_path / "kb", encoder="none"
    )
    with pytest.raises(InputError, match="trained for another vocabulary"):
        Linker.load(other, generator=trained)
    with pytest.raises(InputError, match="not a generator"):
        Linker.load(kb, generator=base)
    swapped = shutil.copytree(trained, tmp_path / "swapped")
    for folder in (swapped, published[0]):
        for file in base.glob("tokenizer*"):
            shutil.copy(file, folder)
    with pytest.raises(InputError, match=r"tokenizer.*\.json has changed"):
        Linker.load(kb, generator=swapped)
    with pytest.raises(InputError, match="the tokenizer lacks the token"):
        Linker.load(other, generator=published[0])


@pytest.mark.parametrize("kind", [Stream, Paper])
def test_a_long_document_is_windowed_in_blocks(tokens, kind):
    document = annotated(
        " ".join(f"Day {n} of a long and quiet stay brought a [tumor]." for n in range(300))
    )
    layout, previous, restarts = kind(tokens, "global+memory", 1500, document.text, ()), [], 0
    for n, mention in enumerate(document.mentions):
        span = Span(mention.start, mention.end, "tumor", "")
        prompt = layout.prompt(span)
        assert len(prompt) <= 1500 - 128 and f"{n} of a long" in tokens.tokenizer.decode(prompt)
        restarts += prompt[:20] != previous[:20]
        previous = prompt
        layout.remember(span, ["tumor"])
    assert 2 < restarts < 30


def test_saliency_is_the_gradient_norm_over_the_largest(kb, trained, lessons, prompts):
    scores = Linker.load(kb, generator=trained, preset="longbel").saliency(lessons[0], 1)
    model, tokenizer = checkpoint.load(trained, "cpu")
    prompt, answer = prompts[-1], [*tokenizer.encode(" heart attack"), tokenizer.eos_token_id]
    embedded = (
        model.get_input_embeddings()(torch.tensor([prompt + answer])).detach().requires_grad_()
    )
    model(
        inputs_embeds=embedded, labels=torch.tensor([[-100] * len(prompt) + answer])
    ).loss.backward()
    norms = embedded.grad[0, : len(prompt)].norm(dim=-1)
    assert [score for _, score in scores] == pytest.approx((norms / norms.max()).tolist(), abs=1e-3)
    assert "".join(piece for piece, _ in scores) == tokenizer.decode(prompt)


def test_eval_warns_of_documents_that_the_generator_was_trained_on(cli, kb, trained, lessons):
    result = cli("eval", "-", "--kb", kb.folder, "--generator", trained, stdin=jsonl(*lessons[:2]))
    assert "2 test document(s) are also in the training set" in result.stderr


def test_its_weight_is_fitted_only_on_documents_that_it_never_saw(
    cli, kb, trained, lessons, write, tmp_path
):
    def learn(documents):
        flags = ["--generator", trained, "--policy", "always", "--out", tmp_path / "p"]
        return cli("learn", write("c.jsonl", jsonl(*documents)), "--kb", kb.folder, *flags).stderr

    assert "was trained on all of these documents" in learn(lessons)
    fresh = [annotated(f"Visit {n}. A [tumor/DISO=EX:13].") for n in range(3)]
    said = learn([*lessons, *fresh])
    assert "with generator: 100.0% of 3 examples" in said and "generator mends 0" in said
