import pytest

from ligate import Document, InputError, Linker
from tests.helpers import annotated


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Tumor lysis syndrome after a tumor.", ["Tumor lysis syndrome", "tumor"]),
        ("Wilson's disease (WD). WD again.", ["Wilson's disease", "WD", "WD"]),
        ("It was WAS, said the cat to MI6.", ["WAS", "cat"]),
        ("Cucumber, MIld, scold.", []),
        ("TNF-α in Sjo\u0308gren\r\nsyndrome", ["TNF-α", "Sjo\u0308gren\r\nsyndrome"]),
        ("A big heart. Attack followed in the liver\n\ndisease ward.", []),
        ("Motivational interviewing (MI) helps. MI is cheap.", []),
    ],
)
def test_mentions_found(linker, text, found):
    links = linker.link(text)
    assert [link.text for link in links] == found
    assert [text[link.start : link.end] for link in links] == found


def test_an_empty_list_of_mentions_is_respected(linker):
    assert linker.link(Document("Wilson disease", [])) == []


def test_the_real_hpo():
    text = "A girl with seizures and global developmental delay (GDD). Her GDD is marked."
    assert [(link.text, *link.ids) for link in Linker.load("hpo", encoder="none").link(text)] == [
        ("seizures", "HP:0001250"),
        ("global developmental delay", "HP:0001263"),
        ("GDD", "HP:0001263"),
        ("GDD", "HP:0001263"),
    ]


@pytest.fixture(scope="module")
def hpo():
    return Linker.load("hpo", encoder="none")


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("He is hypotonic, with tumours.", {"hypotonic": 1, "tumours": 1}),
        ("Problems:\nObesity\nAbdominal pain", {"Obesity": 1, "Abdominal pain": 1}),
        ("The palate was high.", {"palate was high": 1}),
        ("She has palmar and plantar pits.", {"palmar and plantar pits": 2}),
        ("All had a severe, chronic course on the left.", {}),
        ("We saw chorionic villi, and other anomalies of the S or B kind.", {}),
    ],
)
def test_phenotypes_in_prose(hpo, text, found):
    assert {link.text: len(link.ids) for link in hpo.link(text)} == found


def test_what_is_not_detected_can_still_be_looked_up(hpo):
    assert hpo.lookup("severe").ids == ("HP:0012828",)


def test_nested_mentions_on_request(kb):
    links = Linker.load(kb, nested=True).link("A tumor lysis syndrome")
    assert [link.text for link in links] == ["tumor", "tumor lysis syndrome"]


@pytest.mark.parametrize(
    ("text", "negated"),
    [
        ("She denies [fever], [cough] or [rash].", [True, True, True]),
        ("No [fever] or [chills], but [cough].", [True, True, False]),
        ("There is no [fever]. [Cough] is worse.", [True, False]),
        ("He has no evidence of [pneumonia] and has [asthma].", [True, False]),
        ("[Fever] and [rash] were absent; [cough] was not.", [True, True, False]),
        ("The [tumor] was ruled out", [True]),
        ("The scan cannot rule out [pneumonia].", [False]),
        ("She has not only [fever], with or without [rash].", [False, False]),
        ("She has non-small cell [carcinoma].", [False]),
        ("She doesn't have [asthma].", [True]),
        ("Patient without [fever]\nCough with [rash]", [True, False]),
        ("She has [fever] and blood cultures were negative.", [False]),
        ("He is not on treatment for [diabetes].", [False]),
        ("Denies chest pain, palpitations, orthopnea, heart failure or [syncope].", [True]),
        ("He denies the following:\n- [fever]\n- [chills]\n[Cough] is worse.", [True, True, False]),
        ("La paciente no tiene [fiebre].", [None]),
        ("Kein [Fieber], kein Husten.", [None]),
    ],
)
def test_negation(linker, text, negated):
    assert [link.negated for link in linker.link(annotated(text))] == negated


def test_a_token_classifier_reads_past_its_window(kb, tmp_path):
    import torch
    from transformers import BertConfig, BertForTokenClassification, BertTokenizer

    words = "[PAD] [UNK] [CLS] [SEP] [MASK] cold tumor".split()
    labels = {0: "O", 1: "B-Disease"}
    size = {"hidden_size": 2, "num_attention_heads": 1, "max_position_embeddings": 32}
    model = BertForTokenClassification(
        BertConfig(vocab_size=len(words), num_hidden_layers=0, id2label=labels, **size)
    )
    with torch.no_grad():  # each word's embedding is its label
        model.bert.embeddings.word_embeddings.weight[:] = torch.eye(2)[[0, 0, 0, 0, 0, 1, 1]]
        model.classifier.weight[:] = torch.eye(2)
    model.save_pretrained(tmp_path)
    BertTokenizer({word: n for n, word in enumerate(words)}).save_pretrained(tmp_path)
    text = "A cold, and then some more words, and a tumor. " * 30
    links = Linker.load(kb, ner=tmp_path).link(text)
    assert [link.name for link in links] == ["Common cold", "Tumor"] * 30
    assert {(link.mention.type, text[link.start : link.end]) for link in links} == {
        ("Disease", "cold"),
        ("Disease", "tumor"),
    }
    with pytest.raises(InputError, match="not a token classifier"):
        Linker.load(kb, ner="sentence-transformers/all-MiniLM-L6-v2")
