"""Finding a model's files, the device to run it on, and Ligate's own cache."""

import os
from pathlib import Path

from platformdirs import user_cache_path

from ligate.errors import InputError

# Weights only as safetensors, and no Python files: nothing that is fetched can run code.
_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "*.safetensors"]
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "original/*", "consolidated*"]


def cache_folder(chosen: str | os.PathLike[str] | None) -> Path:
    chosen = chosen or os.environ.get("LIGATE_CACHE_DIR")
    folder = Path(chosen).expanduser() if chosen else user_cache_path("ligate", appauthor=False)
    if folder.is_file():
        raise InputError("the cache must be a folder", "Choose another --cache-dir.", str(folder))
    return folder


def model_folder(name: str, remedy: str) -> Path:
    """Return a local model folder as it is, or a Hugging Face model's, downloaded once."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        folder = _cached(name) or _download(name, remedy)
    if not _has_weights(folder):
        raise InputError(f"the model {name} has no weights in safetensors format", remedy)
    return folder


def _has_weights(folder: Path) -> bool:
    return any(folder.rglob("*.safetensors"))


def _snapshot(name: str, *, offline: bool) -> Path:
    from huggingface_hub import snapshot_download

    return Path(
        snapshot_download(
            name, allow_patterns=_FILES, ignore_patterns=_OTHER_RUNTIMES, local_files_only=offline
        )
    )


def _cached(name: str) -> Path | None:
    try:
        folder = _snapshot(name, offline=True)
    except (OSError, ValueError):
        return None
    return folder if _has_weights(folder) else None


def _download(name: str, remedy: str) -> Path:
    try:
        return _snapshot(name, offline=False)
    except Exception as error:  # the hub's client lets its transport's errors through
        reason = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        cause = f"the model {name} is not a folder and could not be fetched ({reason})"
        raise InputError(cause, remedy) from error


def pick_device(wanted: str | None) -> str:
    """Check the device that the user named, or choose a GPU when there is one."""
    import torch

    if wanted is None:
        accelerator = torch.accelerator.current_accelerator(check_available=True)
        return accelerator.type if accelerator else "cpu"
    try:
        torch.zeros(1, device=wanted)
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = f"the device {wanted!r} is not available here"
        raise InputError(cause, "Use --device cpu, or leave the option out.") from error
    return wanted
