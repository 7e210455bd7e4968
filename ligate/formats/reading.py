"""What the readers share: their options, and setting a bad document aside."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ligate.errors import InputError
from ligate.records import Document
from ligate.textfile import StrPath


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What a table cannot tell by itself. docs/formats.md explains each."""

    sheet: str | None = None
    text_column: str | None = None
    term_column: str | None = None
    id_column: str | None = None
    texts: StrPath | None = None

    def __post_init__(self) -> None:
        if self.text_column and self.term_column:
            raise InputError(
                "a table has either texts or terms", "Name only one of the two columns."
            )
        if self.term_column is not None:
            object.__setattr__(self, "term_column", str(self.term_column))


class Rejected(NamedTuple):
    """A document that cannot be used, with what the file has of it."""

    error: InputError
    content: Any = None


Read = Document | Rejected


def attempt(content: Any, read: Callable[..., Document], *arguments: Any) -> Read:
    try:
        return read(*arguments)
    except InputError as error:
        return Rejected(error, content)
