import pytest

from tests.helpers import annotated, jsonl


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """Documents for several blocks, each with a mention that an LLM would be asked about."""
    terms = ["cold", "Wilson disease", "tumours", "insulin/GENE"]
    documents = (annotated(f"Case {n}: [{terms[n % 4]}] and [MI].", f"d{n}") for n in range(300))
    path = tmp_path_factory.mktemp("corpus") / "in.jsonl"
    path.write_text(jsonl(*documents))
    return path
