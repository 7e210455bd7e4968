"""The `openai:` and `azure:` back ends: Chat Completions, with retries and the servers' quirks."""

import logging
import random
import re
import threading
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import openai
from tenacity import RetryCallState, Retrying, retry_if_exception_type

from ligate.llm.endpoint import Endpoint
from ligate.llm.protocol import (
    BackendMisnamed,
    BackendUnusable,
    CallFailed,
    Json,
    Reply,
    Request,
    ToolCall,
    TooLong,
    estimate_tokens,
)

logger = logging.getLogger(__name__)

_ATTEMPTS = 4
_FIRST_WAIT = 0.4
_LONGEST_WAIT = 120
_THINKING_TOKENS = 4096
_REASONING_MODEL = re.compile(r"o\d|gpt-([5-9]|\d\d(?!-turbo))")
_OVERFLOW = re.compile(r"context[ _](size|length|window)|too long|maximum.{0,30}length", re.I)
_NO_MODEL = re.compile(r"(invalid|unknown) model|model.{0,80}(not[ _]found|does not exist)", re.I)
_STATED_WINDOW = re.compile(r"(?:n_ctx\W+|context size \(|context length is (?:only )?)(\d+)")


class _Transient(CallFailed):
    """A fault that another attempt may get past."""

    attempts = _ATTEMPTS
    wait: float | None = None
    unreachable = False


class RemoteBackend:
    """A model behind OpenAI's API, Azure's, or a compatible server's."""

    def __init__(
        self, model: str, endpoint: Endpoint, *, timeout: float, effort: str | None
    ) -> None:
        self._model, self._endpoint, self._timeout, self._effort = model, endpoint, timeout, effort
        self.name = f"{endpoint.url} {model} {effort or ''}".strip()
        # Prompts never need more than 8,192. A local server often has only 4,096.
        self.context_window = 8192 if endpoint.official else 4096
        self._reasons = bool(_REASONING_MODEL.match(model)) or effort is not None
        self._tools_forbid_reasoning = False
        self._client: openai.OpenAI | None = None
        self._lock = threading.Lock()

    @property
    def thinking_tokens(self) -> int:
        """Room for hidden reasoning, which is billed and limited as part of the reply."""
        return _THINKING_TOKENS if self._reasons and self._effort != "none" else 0

    def start(self) -> openai.OpenAI:
        with self._lock:
            if self._client is None:
                self._client = self._endpoint.connect(self._timeout)
                if not self._endpoint.is_loopback:
                    logger.warning(
                        "Mentions, the text around them and your profile's examples will leave "
                        "this machine for %s.",
                        self._endpoint.host,
                    )
            return self._client

    def complete(self, request: Request) -> Reply:
        retrying = Retrying(
            retry=retry_if_exception_type(_Transient), stop=_give_up, wait=_wait, reraise=True
        )
        try:
            return retrying(self._attempt, request)
        except _Transient as fault:
            if fault.unreachable:
                remedy = "Start the server, or check --llm-url and the network."
                raise BackendUnusable(fault.cause, remedy) from None
            raise

    def _attempt(self, request: Request) -> Reply:
        body = self._body(request)
        try:
            # The typed call spends longer on checking a request than on sending it.
            answer = self.start().post("/chat/completions", cast_to=object, body=body)
        except openai.APIStatusError as error:
            raise self._refusal(error, body) from None
        except openai.APIConnectionError as error:
            raise self._lost(error) from None
        except (openai.APIError, ValueError):
            raise _Transient("the server's answer is not JSON") from None
        return self._reply(answer, request)

    def _body(self, request: Request) -> Json:
        body: Json = {"model": self._model, "messages": request.messages}
        limit = request.max_tokens + self.thinking_tokens
        if self._reasons or self._endpoint.official:
            body["max_completion_tokens"] = limit
        else:
            body["max_tokens"] = limit  # Ollama ignores the newer name
        if not self._reasons:
            body["temperature"] = 0
        if effort := "none" if request.tools and self._tools_forbid_reasoning else self._effort:
            body["reasoning_effort"] = effort
        if request.schema:
            schema = {"name": "answer", "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if request.tools:
            # Under "required", llama.cpp may write prose up to the limit. Others ignore it.
            choice = "required" if self._endpoint.official else "auto"
            body |= {"tools": request.tools, "tool_choice": choice}
        return body

    def _lost(self, error: openai.APIConnectionError) -> _Transient:
        unreachable = type(error.__cause__).__name__ in ("ConnectError", "ConnectTimeout")
        timed_out = isinstance(error, openai.APITimeoutError)
        if unreachable:
            fault = _Transient(f"the LLM at {self._endpoint.url} cannot be reached")
        elif timed_out:
            fault = _Transient(f"the call timed out after {self._timeout:g} s")
        else:
            fault = _Transient("the server dropped the connection")
        fault.unreachable, fault.attempts = unreachable, 2 if timed_out else _ATTEMPTS
        return fault

    def _refusal(self, error: openai.APIStatusError, body: Json) -> Exception:
        status, details = error.status_code, error.body if isinstance(error.body, dict) else {}
        said = str(details.get("message") or error.body or "")
        said = said.replace(self.start().api_key, "[key]") if self._endpoint.key_variable else said
        said = "an HTML page" if said.lstrip().startswith("<") else " ".join(said.split())[:300]
        cause = f"the server answered {status} ({said})"
        if status in (401, 403):  # the server's own words may quote part of the key
            variable = self._endpoint.key_variable
            remedy = f"Check the key in {variable}, and that it may use {self._model}."
            if variable is None:
                remedy = "No key was sent. Name the variable that holds one with --llm-key-env."
            return BackendMisnamed(f"{self._endpoint.host} refused the key ({status})", remedy)
        if status == 402 or "insufficient_quota" in (error.type, error.code):
            remedy = "Add credit or raise the limit. Answers so far are cached."
            return BackendUnusable(f"the quota at {self._endpoint.host} is used up", remedy)
        is_unknown = status == 400 and _NO_MODEL.search(f"{error.code} {said}")
        if status in (404, 405) or status < 400 or is_unknown:
            remedy = f"Check the model's name ({self._model}) and the URL, which often ends in /v1."
            return BackendMisnamed(cause, remedy)
        if status in (408, 409, 429) or status >= 500:
            fault = _Transient(cause)
            fault.wait = _retry_after(error.response.headers)
            return fault
        if _OVERFLOW.search(f"{error.type} {error.code} {said}"):
            overflow, stated = TooLong(cause), _STATED_WINDOW.search(str(error.body))
            overflow.window = int(stated[1]) if stated else None
            return overflow
        return self._adapted(f"{error.param} {said}", body, cause) or CallFailed(cause)

    def _adapted(self, said: str, body: Json, cause: str) -> Exception | None:
        """Learn from a refused parameter, since a deployment's name hides what model it is."""
        if "temperature" in body and re.search(r"temperature|max_tokens\b", said):
            self._reasons = True
        elif "tools" in body and "reasoning" in said and body.get("reasoning_effort") != "none":
            if not self._tools_forbid_reasoning:
                logger.warning(
                    "%s calls tools only without reasoning, so it plans so.", self._model
                )
            self._tools_forbid_reasoning = True
        elif re.search(r"reasoning.effort|support.{0,20}tool|tool.{0,20}(choice|parser)", said):
            remedy = "Check --llm-effort, and for --policy planner that the server offers tools."
            return BackendMisnamed(cause, remedy)
        elif re.search(r"(response_format|json_schema).{0,60}(not supported|unavailable)", said):
            return BackendMisnamed(cause, "Choose a model that can answer under a JSON schema.")
        else:
            return None
        again = _Transient(cause)
        again.wait = 0
        return again

    def _reply(self, answer: Any, request: Request) -> Reply:
        try:
            choice, usage = answer["choices"][0], answer.get("usage") or {}
            message = choice["message"]
            functions = [call["function"] for call in message.get("tool_calls") or ()]
            counts = {name: count for name, count in usage.items() if isinstance(count, int)}
            reply = Reply(
                str(message.get("content") or ""),
                [ToolCall.parsed(function) for function in functions],
                counts.get("prompt_tokens"),
                counts.get("completion_tokens"),
            )
        except (LookupError, TypeError, AttributeError):
            found = (
                "has no choices" if isinstance(answer, dict) else "is not JSON, but HTML or text"
            )
            raise _Transient(f"the server's answer {found}") from None
        fault = None
        if message.get("refusal") or choice.get("finish_reason") == "content_filter":
            fault = CallFailed("the model or its content filter refused to answer")
        elif not self._endpoint.official and _looks_cut(reply, request):
            fault = TooLong(
                f"the server seems to have cut the prompt to {reply.prompt_tokens} tokens"
            )
        elif choice.get("finish_reason") == "length" and not request.tools:
            fault = CallFailed("the reply was cut off; a model that thinks needs --llm-effort")
        if fault:
            fault.reply = reply
            raise fault
        return reply


def _looks_cut(reply: Reply, request: Request) -> bool:
    """Ollama drops the start of a long prompt. The only sign is a count that fills its window."""
    count = reply.prompt_tokens or 0
    return (
        count >= 510
        and (1 << (count - 1).bit_length()) - count <= 2 < estimate_tokens(request) - count
    )


def _retry_after(headers: Any) -> float | None:
    with suppress(TypeError, ValueError):
        return max(0, float(headers.get("retry-after-ms")) / 1000)
    with suppress(TypeError, ValueError):
        return max(0, float(headers.get("retry-after")))
    with suppress(TypeError, ValueError):
        return max(0, parsedate_to_datetime(headers.get("retry-after")).timestamp() - time.time())
    return None


def _fault(state: RetryCallState) -> _Transient:
    fault = state.outcome.exception() if state.outcome else None
    assert isinstance(fault, _Transient)
    return fault


def _give_up(state: RetryCallState) -> bool:
    fault = _fault(state)
    return state.attempt_number >= fault.attempts or (fault.wait or 0) > _LONGEST_WAIT


def _wait(state: RetryCallState) -> float:
    asked = _fault(state).wait
    backoff = _FIRST_WAIT * 2.0 ** (state.attempt_number - 1) * random.uniform(1, 1.25)
    return backoff if asked is None else asked
