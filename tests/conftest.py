import logging
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
from click.testing import CliRunner
from hypothesis import settings

import ligate
from ligate.cli import main
from tests.helpers import ROOT, TERMS, annotated
from tests.scripted import ScriptedServer

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")
# A shell starts background jobs with Ctrl-C ignored, which the processes under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LIGATE_CACHE_DIR", str(folder))
        yield folder


@pytest.fixture(scope="session")
def kb(tmp_path_factory):
    return ligate.build_kb(TERMS, tmp_path_factory.mktemp("kb") / "kb", encoder="none")


@pytest.fixture(scope="session")
def dense_kb(tmp_path_factory):
    return ligate.build_kb(TERMS, tmp_path_factory.mktemp("kb") / "kb", encoder="minilm")


@pytest.fixture(scope="session")
def linker(kb):
    return ligate.Linker.load(kb)


@pytest.fixture(scope="session")
def curated():
    return [
        annotated("The valve leaked, and echocardiography confirmed [MI=EX:7] with a murmur."),
        annotated("A leaking valve with severe [MI=EX:7] was repaired."),
        annotated("Chest pain and a blocked coronary artery showed an acute [MI=EX:6]."),
        annotated("The [sniffles=EX:8] kept her home from school."),
    ]


@pytest.fixture(scope="session")
def profile(curated, kb, tmp_path_factory):
    folder = tmp_path_factory.mktemp("profile") / "profile"
    ligate.learn_profile(curated, kb, folder)
    return folder


@pytest.fixture(scope="session")
def data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public corpora are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def medic(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("medic") / "kb"
    return ligate.build_kb(data / "medic/CTD_diseases.tsv.gz", out, encoder="none")


@pytest.fixture
def cli():
    """Run a command in this process. A traceback, or another exit status, fails the test."""

    def run(*arguments, status=0, stdin=None):
        try:
            result = CliRunner().invoke(main, [*map(str, arguments)], stdin, catch_exceptions=False)
        finally:
            logger = logging.getLogger("ligate")
            logger.handlers, logger.propagate = [], True
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def write(tmp_path):
    def make(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return make


@pytest.fixture(autouse=True)
def no_hosted_llm(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "AZURE_OPENAI_")):
            monkeypatch.delenv(name)


@pytest.fixture
def server():
    with ScriptedServer() as scripted:
        yield scripted


@pytest.fixture
def judged(kb, server, tmp_path):
    """Load a linker that consults the scripted server, with a cache of its own."""

    def load(**options):
        usual = {"llm": "openai:m", "llm_url": server.url, "cache_dir": tmp_path / "cache"}
        return ligate.Linker.load(options.pop("kb", kb), **usual | options)

    return load


@pytest.fixture
def llm_flags(kb, server, tmp_path):
    cache = tmp_path / "cache"
    return ["--kb", kb.folder, "--llm", "openai:m", "--llm-url", server.url, "--cache-dir", cache]


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on the PATH")
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.fixture
def spawn():
    """Start `ligate` as a process of its own, in a group of its own."""
    started = []

    def start(*arguments, **settings):
        command = [sys.executable, "-m", "ligate", *map(str, arguments)]
        settings = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True} | settings
        started.append(subprocess.Popen(command, **settings))
        return started[-1]

    yield start
    for process in started:
        with process, suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()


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
