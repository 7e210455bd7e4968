import json
import shutil
import subprocess
import sys
import time

import pytest

from ligate import InputError, KnowledgeBase, Linker, build_kb
from tests.helpers import TERMS


@pytest.fixture
def copy(kb, tmp_path):
    return shutil.copytree(kb.folder, tmp_path / "moved #1 é")


def test_a_kb_can_be_moved(copy):
    assert Linker.load(copy).lookup("hepatopathy").ids == ("EX:1",)


def test_a_newer_format_is_refused_by_name(copy):
    manifest = json.loads((copy / "manifest.json").read_text())
    (copy / "manifest.json").write_text(json.dumps(manifest | {"format_version": 99}))
    with pytest.raises(InputError, match=r"moved #1 é: .*format version 99.*Upgrade"):
        KnowledgeBase.open(copy)


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b[:-40] + bytes([b[-40] ^ 1]) + b[-39:], None]
)
def test_damage_to_any_file_is_refused_by_name(copy, damage):
    for file in list(copy.iterdir()):
        whole = file.read_bytes()
        file.write_bytes(damage(whole)) if damage else file.unlink()
        with pytest.raises(InputError, match=f"moved #1 é: .*{file.name}"):
            KnowledgeBase.open(copy)
        file.write_bytes(whole)


def test_a_killed_build_keeps_the_old_kb_and_leaves_nothing_that_opens(copy):
    command = [sys.executable, "-m", "ligate", "index", "-", "--out", copy, "--encoder", "none"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as build:
        build.stdin.write(b"id,name\n" + b"A,half a vocabulary\n" * 10_000)  # and never ends
        while not list(copy.parent.glob(".*/*.sqlite")):
            assert build.poll() is None
            time.sleep(0.02)
        build.kill()
    [leftover] = [path for path in copy.parent.iterdir() if path.is_dir() and path != copy]
    with pytest.raises(InputError, match="not a KB"):
        KnowledgeBase.open(leftover)
    assert KnowledgeBase.open(copy).concept("EX:2")
    build_kb(TERMS, copy, encoder="none")
    assert not leftover.exists()


@pytest.mark.skipif(sys.platform == "win32", reason="needs resource limits")
def test_a_full_disk_is_named_and_keeps_the_old_kb(copy, spawn):
    import resource

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    said = spawn("index", "hpo", "--out", copy, "--encoder", "none", preexec_fn=fill).communicate()
    assert "the KB cannot be written" in said[1] and "Traceback" not in said[1]
    assert KnowledgeBase.open(copy).concept("EX:2")


def test_a_folder_with_other_files_is_never_replaced(copy):
    (copy / "thesis.txt").write_text("years of work")
    with pytest.raises(InputError, match="not replaced"):
        build_kb(TERMS, copy, encoder="none")
    assert (copy / "thesis.txt").exists()


def test_a_profile_is_not_a_kb(profile):
    with pytest.raises(InputError, match="ligate-profile folder, not a KB"):
        KnowledgeBase.open(profile)
