"""The `vllm:` back end: vLLM's engine in this process, which batches a whole round."""

import os
from collections.abc import Sequence
from functools import cached_property
from importlib.util import find_spec
from typing import Any

from ligate.errors import InputError
from ligate.llm.local import Choose, LocalBackend, Step
from ligate.llm.protocol import BackendUnusable


class VllmBackend(LocalBackend):
    batch_size = 256

    def __init__(self, model: str) -> None:
        if find_spec("vllm") is None:
            remedy = "Install Ligate with its vllm extra, or use hf: or a server instead."
            raise InputError("vllm: needs the vllm package", remedy)
        super().__init__("vllm", model)

    def start(self) -> Any:
        return self._engine

    @cached_property
    def _engine(self) -> Any:
        os.environ.setdefault("VLLM_NO_USAGE_STATS", "1")
        os.environ.setdefault("VLLM_LOGGING_STREAM", "ext://sys.stderr")  # results go to stdout
        from vllm import LLM

        try:
            return LLM(
                str(self.folder),
                max_model_len=self.context_window,
                enforce_eager=True,  # the work is nearly all prefill, which compiling hardly speeds
                load_format="safetensors",
                trust_remote_code=False,
            )
        except (RuntimeError, ValueError) as error:
            remedy = "See its log above. A smaller model needs less memory."
            raise BackendUnusable(f"vLLM could not start ({error})", remedy) from error

    def run(self, steps: Sequence[Step]) -> list[Any]:
        engine = self.start()
        from vllm import SamplingParams

        settings = [
            # The top log-probabilities can miss an option; naming the tokens gets them all.
            SamplingParams(temperature=0, max_tokens=1, logprob_token_ids=step.tokens)
            if isinstance(step, Choose)
            else SamplingParams(
                temperature=0, max_tokens=step.limit, stop=[step.stop], skip_special_tokens=False
            )
            for step in steps
        ]
        prompts = [{"prompt_token_ids": step.prompt} for step in steps]
        outputs = [done.outputs[0] for done in engine.generate(prompts, settings, use_tqdm=False)]
        return [
            [output.logprobs[0][token].logprob for token in step.tokens]
            if isinstance(step, Choose)
            else output.text
            for step, output in zip(steps, outputs, strict=True)
        ]
