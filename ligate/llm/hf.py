"""The `hf:` back end: a transformers model in this process."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from ligate.errors import InputError
from ligate.hub import pick_device
from ligate.llm.local import REMEDY, Choose, LocalBackend, Step, Write
from ligate.llm.protocol import BackendUnusable


class TransformersBackend(LocalBackend):
    """Answers one request at a time, reusing the KV cache of the prefix it shares with the last."""

    def __init__(self, model: str, device: str | None) -> None:
        super().__init__("hf", model)
        self._device = device
        self._cache: Any = None
        self._cached_tokens: list[int] = []

    def start(self) -> Any:
        return self._model

    @cached_property
    def _model(self) -> Any:
        import torch
        from transformers import AutoModelForCausalLM

        device = pick_device(self._device)
        try:
            model = AutoModelForCausalLM.from_pretrained(
                self.folder,
                dtype=torch.float32 if device == "cpu" else "auto",
                use_safetensors=True,
                trust_remote_code=False,
            )
            return model.to(device).eval()
        except Exception as error:  # each file format of a model fails in its own way
            raise InputError(
                f"cannot load the model ({error})", REMEDY, str(self.folder)
            ) from error

    def run(self, steps: Sequence[Step]) -> list[Any]:
        import torch

        try:
            with torch.inference_mode():
                return [self._choose(s) if isinstance(s, Choose) else self._write(s) for s in steps]
        except torch.OutOfMemoryError:
            remedy = "Use a smaller model, fewer --candidates, or --device cpu."
            raise BackendUnusable("the GPU ran out of memory", remedy) from None

    def _choose(self, step: Choose) -> list[float]:
        return list(self._logits(step.prompt).float().log_softmax(-1)[step.tokens].tolist())

    def _write(self, step: Write) -> str:
        ends = self._model.generation_config.eos_token_id
        ends = {self.tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
        written: list[int] = []
        text = ""
        while len(written) < step.limit and step.stop not in text:
            token = int(self._logits(step.prompt + written).argmax())
            if token in ends:
                break
            written.append(token)
            text = self.tokenizer.decode(written)
        return text

    def _logits(self, tokens: list[int]) -> Any:
        import torch
        from transformers import DynamicCache

        # Taken out first, so that an interrupted pass cannot leave a cache that is half updated.
        cache, known, self._cache = self._cache, self._cached_tokens, None
        pairs = enumerate(zip(known, tokens[:-1], strict=False))
        shared = next((n for n, (a, b) in pairs if a != b), min(len(known), len(tokens) - 1))
        surplus = len(known) - shared
        if cache is None or (surplus and (any(cache.is_sliding) or not cache.is_croppable)):
            cache, shared = DynamicCache(config=self._model.config), 0
        elif surplus:
            cache.crop(-surplus)
        new = torch.tensor([tokens[shared:]], device=self._model.device)
        logits = self._model(new, cache=cache, use_cache=True, logits_to_keep=1).logits[0, -1]
        self._cache, self._cached_tokens = cache, tokens
        return logits
