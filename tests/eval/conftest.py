import json

import pytest


@pytest.fixture
def figures(cli, tmp_path):
    """Run `eval` or `compare`, and give what it writes with --json."""

    def run(*arguments, **settings):
        cli(*arguments, "--json", tmp_path / "figures.json", **settings)
        return json.loads((tmp_path / "figures.json").read_text(encoding="utf-8"))

    return run


@pytest.fixture
def table(write):
    """Write rows of (document, start, gold, predicted[, confidence]) as a TSV."""

    def make(name, rows):
        lines = [[d, at, at + 1, "x", *rest] for d, at, *rest in rows]
        header = ["document", "start", "end", "mention", "gold", "predicted", "confidence"]
        return write(name, "".join("\t".join(map(str, line)) + "\n" for line in [header, *lines]))

    return make
