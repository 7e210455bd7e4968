"""From `--llm PROVIDER:MODEL` to a back end."""

from ligate.errors import InputError
from ligate.llm.protocol import Backend


def open_backend(
    spec: str | Backend,
    *,
    url: str | None,
    key_variable: str | None,
    timeout: float,
    effort: str | None,
    device: str | None,
) -> Backend:
    """Make the back end that a spec names. No server is contacted and no weights are loaded."""
    if not isinstance(spec, str):
        if not isinstance(spec, Backend):
            cause = f"{spec!r} is not a back end"
            raise InputError(cause, "It needs `name`, `context_window` and `complete`.")
        return spec
    provider, _, model = spec.partition(":")
    if provider not in ("openai", "azure", "vllm", "hf") or not model:
        remedy = (
            "Write openai:MODEL, azure:DEPLOYMENT, vllm:MODEL or hf:MODEL. "
            "For Ollama or llama.cpp, use openai:MODEL with --llm-url."
        )
        raise InputError(f"--llm cannot be {spec!r}", remedy)
    if provider in ("openai", "azure"):
        from ligate.llm.endpoint import Endpoint
        from ligate.llm.remote import RemoteBackend

        endpoint = Endpoint.named(provider, url, key_variable)
        return RemoteBackend(model, endpoint, timeout=timeout, effort=effort)
    if url:
        cause = f"{provider}: runs in this process, and takes no --llm-url"
        raise InputError(cause, f"For a server, use openai:{model}.")
    from ligate.llm.hf import TransformersBackend
    from ligate.llm.vllm import VllmBackend

    return VllmBackend(model) if provider == "vllm" else TransformersBackend(model, device)
