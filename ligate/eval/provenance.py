"""What a result was made from, and whether the system had seen its test documents."""

import hashlib
import logging
import os
import platform
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from ligate.agent.options import Options
from ligate.eval.runs import Row
from ligate.kb.folder import GENERATOR, MANIFEST, PROFILE, Kind, open_manifest
from ligate.kb.profile import Profile
from ligate.kb.store import KnowledgeBase
from ligate.text import digest
from ligate.textfile import StrPath

logger = logging.getLogger(__name__)

_PACKAGES = "ligate numpy langgraph faiss-cpu sentence-transformers transformers torch openai"


def provenance(
    files: Iterable[StrPath],
    settings: Mapping[str, Any],
    kb: KnowledgeBase | None,
    options: Options | None,
) -> dict[str, Any]:
    """`options` are the linker's, where Ligate made the run."""
    versions = {"python": platform.python_version()}
    for package in _PACKAGES.split():
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    models: dict[str, Any] = {}
    if kb:
        models["kb"] = {name: kb.manifest[name] for name in ("sources", "vocabulary_hash")}
    if kb and options:
        models["encoder"] = options.encoder or (kb.names.encoder or {}).get("name")
        models["llm"] = getattr(options.llm, "name", options.llm)
        models["profile"] = _stored(Path(options.profile), PROFILE) if options.profile else None
        models["generators"] = [_stored(Path(folder), GENERATOR) for folder in options.generator]
    chosen = (vars(options) if options else {}) | dict(settings)
    return {
        "options": {name: _plain(value) for name, value in chosen.items()},
        "versions": versions,
        "models": models,
        "inputs": {os.fspath(file): _sha256(file) for file in files},
    }


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [*map(_plain, value)]
    return value if isinstance(value, str | int | float | dict | None) else str(value)


def _sha256(path: StrPath) -> str | None:
    if not os.path.isfile(path):  # a pipe cannot be read a second time
        return None
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _manifest(folder: Path, kind: Kind) -> dict[str, Any]:
    """A published generator has none."""
    return open_manifest(folder, kind) if (folder / MANIFEST).exists() else {}


def _stored(folder: Path, kind: Kind) -> dict[str, Any]:
    manifest = _manifest(folder, kind)
    contexts = manifest.get("context_encoder") or {}
    model = manifest.get("recipe", {}).get("model") or contexts.get("name")
    return {"folder": str(folder), "model": model, "manifest_sha256": _sha256(folder / MANIFEST)}


def leaks(
    rows: Iterable[Row], profile: Profile | None, generators: Iterable[StrPath]
) -> dict[str, int]:
    """Count, and warn of, the scored documents that were also learned from."""
    tested = {digest(text) for text in {row.passage for row in rows} if text}
    learned = (
        {"the profile": {example.document for example in profile.examples()}} if profile else {}
    )
    for folder in generators:
        documents = _manifest(Path(folder), GENERATOR).get("documents", ())
        learned[f"the training set of {folder}"] = set(documents)
    found = {name: len(tested & seen) for name, seen in learned.items() if tested & seen}
    for name, count in found.items():
        logger.warning(
            "%d test document(s) are also in %s, so the figures are too high.", count, name
        )
    return found
