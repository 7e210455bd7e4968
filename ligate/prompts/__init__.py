"""The prompt templates, which a user's folder can override, and the quoting of text in them."""

import json
import re
from pathlib import Path
from typing import Any

from jinja2 import FileSystemLoader, StrictUndefined, TemplateError
from jinja2.sandbox import SandboxedEnvironment

from ligate.errors import InputError
from ligate.textfile import StrPath

_OWN = Path(__file__).parent
# How the markers in these templates and the control tokens of chat models begin.
_MARKUP = re.compile(r"<|\[(?=/?[A-Z_]{3,}\])")
_SPECIAL = re.compile(r'[<\["\\\x00-\x1f]')


def as_data(value: Any) -> str:
    """Write JSON in which no text can end its quotation or pose as a marker."""
    text = json.dumps(value, ensure_ascii=False)
    return _MARKUP.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _escaped(value: Any) -> Any:
    return as_data(value)[1:-1] if isinstance(value, str) and _SPECIAL.search(value) else value


class Prompts:
    """Renders templates. Every value is escaped as the inside of a JSON string."""

    def __init__(self, overrides: StrPath | None = None) -> None:
        self._folder = Path(overrides) if overrides else _OWN
        names = sorted(file.name for file in _OWN.glob("*.jinja"))
        given = sorted(file.name for file in self._folder.glob("*.jinja"))
        if not given or set(given) - set(names):
            cause = f"expected templates named {', '.join(names)}, but found {given or 'none'}"
            raise InputError(cause, f"Copy those to change from {_OWN}.", str(self._folder))
        self._environment = SandboxedEnvironment(
            loader=FileSystemLoader([self._folder, _OWN], "utf-8-sig"),
            undefined=StrictUndefined,
            finalize=_escaped,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )

    def render(self, name: str, variables: dict[str, Any]) -> str:
        try:
            return self._environment.get_template(f"{name}.jinja").render(variables).strip()
        except (TemplateError, TypeError, ValueError) as error:
            line = f":{error.lineno}" if hasattr(error, "lineno") else ""
            remedy = f"Its variables are {', '.join(variables)}."
            where = f"{self._folder / name}.jinja{line}"
            raise InputError(f"this template fails ({error})", remedy, where) from None
