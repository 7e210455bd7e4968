"""Sentence-transformers encoders for names and for contexts."""

import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from cachetools import LRUCache

from ligate.errors import InputError
from ligate.hub import model_folder, pick_device
from ligate.kb.arrays import Floats

NONE = "none"
DEFAULT = "sapbert"
MODELS = {
    "sapbert": "cambridgeltl/SapBERT-from-PubMedBERT-fulltext",
    "sapbert-multilingual": "cambridgeltl/SapBERT-UMLS-2020AB-all-lang-from-XLMR",
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
}
_SAPBERT_TOKENS = 25
_PROBE = "chronic kidney disease"
_STEP = 2500
_CPU_TOKENS, _GPU_TOKENS, _LEAST_ROWS = 1024, 16_384, 4
_CACHED = 30_000


class Encoder:
    """Turns lower-cased texts into unit vectors. The model loads on first use."""

    def __init__(self, name: str, device: str | None, stored: dict[str, Any] | None = None) -> None:
        """`stored` is the record of the encoder whose vectors this one must reproduce."""
        local = name not in MODELS and Path(name).expanduser().is_dir()
        self.name = str(Path(name).expanduser().resolve()) if local else name
        self._device, self._stored = device, stored
        self._recent: LRUCache[str, Floats] = LRUCache(_CACHED)
        self._lock = threading.Lock()

    def record(self) -> dict[str, Any]:
        """What a manifest keeps: the name, and a vector to recognise the model by."""
        return self._record(self.model)

    def _record(self, model: Any) -> dict[str, Any]:
        [probe] = _encode(model, [_PROBE])
        return {"name": self.name, "probe": " ".join(f"{x:.4f}" for x in probe)}

    def encode(self, texts: Sequence[str]) -> Floats:
        """Encode texts, but for those that were encoded lately."""
        lowered = [text.lower() for text in texts]
        with self._lock:
            known = {text: self._recent[text] for text in lowered if text in self._recent}
            if new := [text for text in dict.fromkeys(lowered) if text not in known]:
                known.update(zip(new, map(np.copy, _encode(self.model, new)), strict=True))
                self._recent.update(known)
        return np.array([known[text] for text in lowered])

    def encode_many(self, texts: Sequence[str], advance: Callable[[int], None]) -> Floats:
        """Encode texts of like length together, and report each step."""
        order = np.argsort([len(text) for text in texts], kind="stable")
        vectors = np.empty((len(texts), self.model.get_embedding_dimension()), np.float32)
        for start in range(0, len(texts), _STEP):
            rows = order[start : start + _STEP]
            vectors[rows] = self.encode([texts[row] for row in rows])
            advance(len(rows))
        return vectors

    @cached_property
    def model(self) -> Any:
        remedy = "Give a local copy's folder, or use --encoder minilm or --encoder none."
        if self._stored:
            remedy = "Give a local copy with --encoder, or link without it: --encoder none."
        folder = model_folder(MODELS.get(self.name, self.name), remedy)
        try:
            model = _load(folder, self.name, pick_device(self._device))
        except InputError:
            raise
        except Exception as error:  # each file format of a model fails in its own way
            raise InputError(f"the model {self.name} cannot be loaded ({error})", remedy) from error
        if self._stored and not same_model(self._stored, self._record(model)):
            raise InputError(
                f"the encoder {self.name} is not the model that made the stored vectors "
                f"({self._stored['name']})",
                "Use that model or a copy of it, or build again with this one.",
            )
        return model


def same_model(one: dict[str, Any] | None, other: dict[str, Any] | None) -> bool:
    """Whether two encoders' records show the same model, under whatever names."""
    if one is None or other is None:
        return False
    a, b = (np.array(record["probe"].split(), float) for record in (one, other))
    return a.shape == b.shape and bool(a @ b > 0.999)


def _encode(model: Any, texts: Sequence[str]) -> Floats:
    """Encode without padding. On a CPU, a text's vector then does not depend on its batch."""
    import torch

    tokens = model.tokenizer([*texts], truncation=True, max_length=model.max_seq_length)
    lengths = np.array([len(each) for each in tokens["input_ids"]])
    vectors = np.empty((len(texts), model.get_embedding_dimension()), np.float32)
    with torch.inference_mode():
        for length in np.unique(lengths).tolist():
            alike = np.flatnonzero(lengths == length)
            most = (_CPU_TOKENS if model.device.type == "cpu" else _GPU_TOKENS) // length + 1
            for rows in np.array_split(alike, -(-len(alike) // most)):
                # A product of only a few rows takes another path, which rounds differently.
                filled = np.resize(rows, max(len(rows), _LEAST_ROWS))
                batch = {
                    name: torch.tensor([values[row] for row in filled], device=model.device)
                    for name, values in tokens.items()
                }
                found = model.eval()(batch)["sentence_embedding"][: len(rows)].float().cpu()
                vectors[rows] = torch.nn.functional.normalize(found).numpy()
    return vectors


def _load(folder: Path, name: str, device: str) -> Any:
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Pooling, Transformer

    safe = {"use_safetensors": True}
    if (folder / "modules.json").exists() and not name.startswith("sapbert"):
        return SentenceTransformer(str(folder), device=device, model_kwargs=safe)
    # A plain checkpoint states no pooling, and would silently get the mean. SapBERT, under
    # whatever name it was copied, needs its CLS vector.
    words = Transformer(str(folder), max_seq_length=_SAPBERT_TOKENS, model_kwargs=safe)
    mode: Any = "mean" if "mean-token" in name else "cls"
    pooling = Pooling(words.get_embedding_dimension(), pooling_mode=mode)
    return SentenceTransformer(modules=[words, pooling], device=device)
