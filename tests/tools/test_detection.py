import pytest

from ligate import Document, Linker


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
