"""What the in-process back ends share: Ligate writes the JSON, and the model fills it in.

A field with options costs one forward pass, which gives the probability of every option, so the
answer always fits its schema and ranks all the candidates.
"""

import json
import math
import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ligate.errors import InputError
from ligate.hub import model_folder
from ligate.llm.protocol import NONE, CallFailed, Json, Reply, Request, ToolCall, json_object

REMEDY = "Give an instruction-tuned model's name or folder, with safetensors weights."

_LONGEST_WINDOW = 8192
_NAME_TOKENS = 24
_ANSWER_TOKENS = 64  # kept for the fields that follow a free text
# For a chat template that drops tools. Most models that can call one know this form.
_TOOLS_AS_TEXT = """

These tools can be called:
<tools>
{}
</tools>
Reply with one call, as <tool_call>{{"name": "...", "arguments": {{...}}}}</tool_call>"""


class Choose(NamedTuple):
    """Asks for the log-probabilities of some tokens after a prompt."""

    prompt: list[int]
    tokens: list[int]


class Write(NamedTuple):
    """Asks for a prompt's greedy continuation as text, ending once `stop` has been written."""

    prompt: list[int]
    limit: int
    stop: str


Step = Choose | Write
Filler = Generator[Step, Any, Reply]


class LocalBackend(ABC):
    """A causal language model in this process."""

    #: How many requests advance together.
    batch_size = 1

    def __init__(self, provider: str, model: str) -> None:
        self._provider, self._lock = provider, threading.Lock()
        self.folder = model_folder(model, REMEDY)

    @abstractmethod
    def start(self) -> object:
        """Load the weights, once."""

    @abstractmethod
    def run(self, steps: Sequence[Step]) -> list[Any]:
        """Give a list of log-probabilities for each `Choose`, and a text for each `Write`."""

    @cached_property
    def name(self) -> str:
        """A folder's weights can be trained again under the same path, so their dates count."""
        files = sorted(Path(self.folder).glob("*.safetensors"))
        stamps = [(file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        return f"{self._provider}:{self.folder.resolve()} {stamps}"

    @cached_property
    def context_window(self) -> int:
        config = json.loads((self.folder / "config.json").read_bytes())
        stated = config.get("text_config", config).get("max_position_embeddings", 2048)
        return min(int(stated), _LONGEST_WINDOW)

    @cached_property
    def tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        tokenizer = AutoTokenizer.from_pretrained(self.folder, trust_remote_code=False)
        if not tokenizer.chat_template:
            raise InputError("this model has no chat template", REMEDY, str(self.folder))
        return tokenizer

    def count_tokens(self, request: Request) -> int:
        return len(self._encode(self._prompt(request)))

    def complete(self, request: Request) -> Reply:
        return next(self.complete_batch([request]))

    def complete_batch(self, requests: Sequence[Request]) -> Iterator[Reply]:
        for first in range(0, len(requests), self.batch_size):
            fillers = [self._fill(request) for request in requests[first : first + self.batch_size]]
            waiting = {n: next(filler) for n, filler in enumerate(fillers)}
            replies: dict[int, Reply] = {}
            while waiting:
                with self._lock:
                    results = self.run([*waiting.values()])
                for n, result in zip([*waiting], results, strict=True):
                    try:
                        waiting[n] = fillers[n].send(result)
                    except StopIteration as done:
                        replies[n] = done.value
                        del waiting[n]
            yield from (replies[n] for n in range(len(fillers)))

    def _fill(self, request: Request) -> Filler:
        prompt = self._prompt(request)
        if request.schema:
            reply = yield from self._fill_schema(prompt, request.schema, request.max_tokens)
        else:
            text = yield Write(self._encode(prompt), request.max_tokens, "</tool_call>")
            reply = Reply(text, _tool_calls(text))
        counts = len(self._encode(prompt)), len(self._encode(reply.text))
        return replace(reply, prompt_tokens=counts[0], completion_tokens=counts[1])

    def _fill_schema(self, prompt: str, schema: Json, max_tokens: int) -> Filler:
        """Fill an object of options and texts. A nullable text is asked for only after "none"."""
        answer: Json = {}
        probabilities = {}
        for name, field in schema["properties"].items():
            optional = "null" in field["type"]
            if optional and NONE not in answer.values():
                answer[name] = None
                continue
            lead = json.dumps(answer | {name: ""}, ensure_ascii=False).removesuffix('"}')
            if options := field.get("enum"):
                logs = yield Choose(self._encode(prompt + lead), self._first_tokens(options))
                odds = [math.exp(log - max(logs)) for log in logs]
                shares = {o: round(x / sum(odds), 6) for o, x in zip(options, odds, strict=True)}
                answer[name], probabilities[name] = max(shares, key=shares.__getitem__), shares
            else:
                limit = _NAME_TOKENS if optional else max_tokens - _ANSWER_TOKENS
                text = yield Write(self._encode(prompt + lead), limit, '"')
                answer[name] = text.partition('"')[0].strip()
        return Reply(json.dumps(answer, ensure_ascii=False), probabilities=probabilities)

    def _encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    def _first_tokens(self, options: Sequence[str]) -> list[int]:
        lead = self._encode('a": "')
        spelled = [self._encode(f'a": "{option}') for option in options]
        firsts = {tokens[len(lead)]: None for tokens in spelled if tokens[:-1][: len(lead)] == lead}
        if len(firsts) < len(options):
            cause = "this model's tokenizer does not start each option with a token of its own"
            raise InputError(cause, "Serve it, and use openai: with --llm-url.", str(self.folder))
        return [*firsts]

    def _prompt(self, request: Request) -> str:
        messages, tools = [*request.messages], [*request.tools] or None
        if tools and "tools" not in str(self.tokenizer.chat_template):
            messages, tools = _tools_as_text(messages, tools), None
        prompt: str = self.tokenizer.apply_chat_template(
            [*map(_with_parsed_arguments, messages)],
            tools=tools,
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
        )
        return prompt


def _with_parsed_arguments(message: Json) -> Json:
    """Chat templates expect a call's arguments as an object, where the API has JSON text."""
    calls = [
        call
        | {"function": call["function"] | {"arguments": json.loads(call["function"]["arguments"])}}
        for call in message.get("tool_calls", ())
    ]
    return message | {"tool_calls": calls} if calls else message


def _tools_as_text(messages: list[Json], tools: list[Json]) -> list[Json]:
    system, *rest = map(_with_parsed_arguments, messages)
    listing = _TOOLS_AS_TEXT.format("\n".join(map(json.dumps, tools)))
    plain = [system | {"content": system["content"] + listing}]
    for message in rest:
        role, content = message["role"], message["content"] or ""
        for call in message.get("tool_calls", ()):
            content += f"<tool_call>{json.dumps(call['function'])}</tool_call>"
        if role == "tool":
            role, content = "user", f"<tool_response>{content}</tool_response>"
        plain.append({"role": role, "content": content})
    return plain


def _tool_calls(text: str) -> list[ToolCall]:
    """Read a call in tags, or as the bare JSON object that Llama writes."""
    if not re.search(r'"name"\s*:', text):
        return []
    try:
        return [ToolCall.parsed(json_object(text))]
    except (CallFailed, KeyError):
        return []
