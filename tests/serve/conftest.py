import re

import pytest


@pytest.fixture
def serve(spawn, kb, tmp_path):
    """Start `ligate serve` on a free port of loopback, and give its process and its address."""

    def start(*arguments, **settings):
        flags = ["--kb", kb.folder, "--port", 0, "--db", tmp_path / "review"]
        process = spawn("serve", *flags, *arguments, **settings)
        said = process.stderr.readline()
        address = re.search(r"http://\S+(?=/)", said)
        assert address, said
        return process, address[0]

    return start
