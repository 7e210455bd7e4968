import pytest

import ligate
from ligate import InputError, Linker
from tests.helpers import TERMS


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encodr": "none"}, "no option 'encodr'. Did you mean encoder?"),
        ({"top_k": "5"}, "--top-k cannot be '5'. It must be a whole number from 1 to 1000"),
        ({"top_k": 2.5}, "--top-k cannot be 2.5"),
        ({"gate": None}, "--gate cannot be None"),
        ({"gate": float("nan")}, "--gate cannot be nan"),
        ({"type_map": "Drug=CHEM"}, "It must be a mapping"),
        ({"weights": {"lexical": "high"}}, "--weights cannot be"),
        ({"prices": 2.5}, "It must be two prices"),
    ],
)
def test_a_bad_option_is_named(kb, options, message):
    with pytest.raises(InputError) as raised:
        Linker.load(kb, **options)
    assert message in str(raised.value)


def test_every_function_refuses_an_option_that_it_would_ignore(kb, tmp_path):
    for call in (
        lambda: ligate.build_kb(TERMS, tmp_path / "out", llm="openai:m"),
        lambda: [*ligate.read_documents(TERMS, llm="openai:m")],
        lambda: ligate.train_encoder(kb, tmp_path / "out", llm="openai:m"),
        lambda: ligate.train_generator([], kb, tmp_path / "out", llm="openai:m"),
    ):
        with pytest.raises(InputError, match="no option 'llm'"):
            call()


def test_a_list_may_be_its_only_item(kb):
    assert Linker.load(kb, species=10090, types=None).lookup("p53").ids == ("EX:32",)
