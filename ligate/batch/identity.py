"""What a job's output depends on, so that it is only ever resumed as the same job."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from xxhash import xxh3_128

from ligate import __version__
from ligate.agent.options import Options
from ligate.errors import InputError
from ligate.kb.folder import MANIFEST
from ligate.kb.store import KnowledgeBase

Identity = dict[str, str]

_NO_MATTER = ("cache_dir", "llm_key_env", "llm_timeout", "trace")


def identity(
    files: Sequence[str], kb: KnowledgeBase, options: Options, more: Mapping[str, Any]
) -> Identity:
    """Only hashes are kept, since a URL may hold a key."""
    given = {name: value for name, value in asdict(options).items() if name not in _NO_MATTER}
    given["profile"] = options.profile and _stored(Path(options.profile))
    given["generator"] = [_stored(Path(folder)) for folder in options.generator]
    if options.prompts:
        given["prompts"] = [*map(_contents, sorted(Path(options.prompts).glob("*.jinja")))]
    given |= {"kb": kb.manifest["files"], **more}
    parts = {f"--{name.replace('_', '-')}": value for name, value in given.items()}
    parts |= {"the inputs": [*map(_contents, files)], "Ligate's version": __version__}
    return {
        name: hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()
        for name, value in parts.items()
    }


def _stored(folder: Path) -> str:
    return _contents(folder / MANIFEST) if (folder / MANIFEST).is_file() else folder.name


def _contents(path: str | Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, xxh3_128).hexdigest()


def check_same(old: Identity, new: Identity, where: Path) -> None:
    if changed := [name for name in old | new if old.get(name) != new.get(name)]:
        cause = f"the run cannot be resumed, since these have changed: {', '.join(changed)}"
        raise InputError(cause, "Repeat it as it was, or start again without --resume.", str(where))
