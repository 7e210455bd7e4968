"""The tools that an LLM can call: their names, descriptions and arguments."""

from collections.abc import Iterable
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError


class Action(BaseModel):
    """A subclass's docstring and fields are what the model reads."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True)
    name: ClassVar[str]

    @classmethod
    def definition(cls) -> dict[str, Any]:
        """The tool in OpenAI's shape. Without `strict`, vLLM would not enforce its arguments."""
        fields = {
            name: {"type": "string", "description": field.description}
            for name, field in cls.model_fields.items()
        }
        parameters = {
            "type": "object",
            "properties": fields,
            "required": [*fields],
            "additionalProperties": False,
        }
        function = {"name": cls.name, "description": cls.__doc__, "parameters": parameters}
        return {"type": "function", "function": function | {"strict": True}}


class LinkText(Action):
    """Find the vocabulary's concepts in a text, with offsets, confidence and negation."""

    model_config = ConfigDict(str_strip_whitespace=False)  # which would shift the offsets
    name = "link_text"
    text: str = Field(description="The text to link.")


class SearchConcepts(Action):
    """Search the vocabulary for concepts by name."""

    name = "search_concepts"
    query: str = Field(min_length=1, max_length=200, description="A name to search for.")


class ReadConcept(Action):
    """Read a concept's definition and aliases, with its parents and children."""

    name = "read_concept"
    id: str = Field(max_length=200, description="The concept's id.")


class SimilarExamples(Action):
    """Fetch the curated mentions that are most like this one."""

    name = "similar_examples"


class RunGenerator(Action):
    """Ask a model that was fine-tuned on this vocabulary to rank concepts for the mention."""

    name = "run_generator"


class AskJudge(Action):
    """Get a second opinion on all the candidates found so far."""

    name = "ask_judge"


class ReadMemory(Action):
    """Read the links made earlier in this document."""

    name = "read_memory"


class Submit(Action):
    """Give your final answer."""

    name = "submit"
    id: str = Field(max_length=200, description='The concept\'s id, or "none" if no concept fits.')


class BadCall(Exception):
    """A call that cannot be carried out. The message goes back to the model."""


def parse_call(name: str, arguments: str, offered: Iterable[type[Action]]) -> Action:
    """Check a call against the tools on offer, or raise `BadCall`."""
    by_name = {action.name: action for action in offered}
    if name not in by_name:
        raise BadCall(f"There is no tool named {name!r}. The tools are {', '.join(by_name)}.")
    try:
        return by_name[name].model_validate_json(arguments.strip() or "{}")
    except ValidationError as error:
        faults = (
            ": ".join([*map(str, fault["loc"]), fault["msg"]]) for fault in error.errors()[:3]
        )
        raise BadCall(f"Bad arguments for {name}. {'. '.join(faults)}."[:400]) from None
