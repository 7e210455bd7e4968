"""What Ligate asks of an LLM, whichever one it is."""

import json
import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, runtime_checkable

from ligate.errors import InputError, LigateError

Json = dict[str, Any]

#: The answer that rejects every option.
NONE = "none"

_LETTERS = string.ascii_letters.encode()


@dataclass(frozen=True)
class Request:
    """Chat messages, with a JSON schema for the reply or tools to call, all in OpenAI's shapes."""

    messages: Sequence[Json]
    max_tokens: int
    schema: Json | None = None
    tools: Sequence[Json] = ()


class ToolCall(NamedTuple):
    """A tool's name, and its arguments as the JSON text that the model wrote."""

    name: str
    arguments: str

    @classmethod
    def parsed(cls, function: Mapping[str, Any]) -> "ToolCall":
        """Take a call whose arguments may be JSON text or an object already."""
        given = function.get("arguments") or function.get("parameters") or {}
        return cls(str(function["name"]), given if isinstance(given, str) else json.dumps(given))


@dataclass(frozen=True)
class Reply:
    """What the model said. Token counts that a back end leaves out are estimated."""

    text: str = ""
    tool_calls: Sequence[ToolCall] = ()
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    #: For each field of the schema that has options, the probability of each.
    probabilities: Mapping[str, Mapping[str, float]] = field(default_factory=dict)


@runtime_checkable
class Backend(Protocol):
    """An LLM. `complete` is called from as many threads as `concurrency` allows."""

    @property
    def name(self) -> str:
        """The endpoint, model and settings, and no secret. Answers are cached under it."""
        ...

    @property
    def context_window(self) -> int: ...

    def complete(self, request: Request) -> Reply:
        """Answer, or raise `CallFailed` or `BackendUnusable`. Ligate does not retry."""
        ...


class CallFailed(LigateError):
    """One call gave no usable answer. Its mention keeps the answer of the other tools."""

    #: The reply, where one came and was paid for.
    reply: Reply | None = None


class TooLong(CallFailed):
    """The server refused or cut the prompt. `window` is its context size, where it said so."""

    window: int | None = None


class BackendUnusable(LigateError):
    """No call can succeed until the user acts, so the run stops."""


class BackendMisnamed(BackendUnusable, InputError):
    """The key or the model is wrong, which is a bad option."""


def is_bad_input(error: BaseException) -> bool:
    """A wrong key exits like bad input, but the same documents will do once it is mended."""
    return isinstance(error, InputError) and not isinstance(error, BackendUnusable)


def opening(system: str, user: str) -> list[Json]:
    """The first messages of a chat. An empty system message is left out."""
    pairs = ("system", system), ("user", user)
    return [{"role": role, "content": text} for role, text in pairs if text or role == "user"]


def estimate_tokens(request: Request) -> int:
    """Count a prompt's tokens without its tokenizer, erring on the high side."""
    text = "\n".join(str(value) for message in request.messages for value in message.values())
    data = (text + json.dumps([request.schema, request.tools])).encode(errors="replace")
    # Three letters to a token, and a token for each digit, mark and byte outside ASCII.
    marks = len(data.translate(None, _LETTERS + b" "))
    return marks + (len(data) - marks - data.count(b" ")) // 3 + 40


def json_object(text: str) -> Json:
    """Read a reply's JSON object, past the thoughts and code fences of a lax server."""
    text = text.rpartition("</think>")[2]
    try:
        answer: Json = json.JSONDecoder().raw_decode(text, text.index("{"))[0]
    except (ValueError, RecursionError):
        raise CallFailed("the reply is not a whole JSON object") from None
    return answer
