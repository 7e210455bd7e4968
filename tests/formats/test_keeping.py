"""Nothing that a user gave or did is lost, or mixed up with something else."""

import pytest

from ligate import InputError, read_documents, write_documents
from tests.helpers import annotated, jsonl


def test_files_of_one_name_are_told_apart_by_their_folders(cli, kb, write, tmp_path):
    texts = {"p1/note": "She has a cold.", "p2/note": "He has a tumor.", "letter": "A cold."}
    for name, text in texts.items():
        write(f"notes/{name}.txt", text)
    cli("link", tmp_path / "notes", "--kb", kb.folder, "--out", tmp_path / "out.csv")
    read = read_documents(tmp_path / "out.csv", texts=tmp_path / "notes")
    assert {document.id: document.text for document in read} == texts


def test_texts_without_ids_stay_apart_in_pubtator(linker, tmp_path):
    texts = ["She has a cold.", "He has a tumor.", "A cold."]
    write_documents(linker.stream(texts), tmp_path / "out.pubtator")
    assert [document.text for document in read_documents(tmp_path / "out.pubtator")] == texts


def test_python_never_overwrites_an_input(linker, write):
    content = jsonl(annotated("[cold=EX:1]"))
    source = write("gold.jsonl", content)
    with pytest.raises(InputError, match="also an input"):
        write_documents(linker.stream(read_documents(source)), source)
    assert source.read_text() == content


def test_a_review_outlives_a_repeated_run_and_its_slips_are_named(cli, kb, write, tmp_path):
    table, flags = tmp_path / "review.csv", ["--kb", kb.folder]
    command = ["link", write("note.txt", "A cold and a tumor."), *flags, "--out", table]
    assert "reviewed rows" not in cli(*command).stderr + cli(*command).stderr
    edited = table.read_bytes().replace(b"EX:8,Common cold,predicted", b"EX:88,,reviewed")
    table.write_bytes(edited := edited.replace(b"EX:13,Tumor,", b"EX:14,Tumor,"))
    said = cli("link", table, *flags, "--keep-reviewed").stderr
    assert "the KB lacks. The first is 'cold' (EX:88)" in said and "'tumor' (EX:14)" in said
    assert (
        "1 whose ids seem changed"
        in cli("learn", table, *flags, "--out", tmp_path / "p", status=2).stderr
    )
    assert "kept as" in cli(*command).stderr
    assert (tmp_path / "review.reviewed-1.csv").read_bytes() == edited
