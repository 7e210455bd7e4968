"""Loading a user's own tool, and holding its answers to the contract."""

import importlib
import importlib.util
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from ligate.errors import InputError, LigateError
from ligate.kb.store import KnowledgeBase
from ligate.records import Candidate
from ligate.tools.contract import Query, Ranking, Tool

_CHECK = "Test it with ligate.tools.check_tool."


class Plugin:
    """A user's tool. Its ids are resolved, and those that cannot be answers are set aside."""

    def __init__(self, tool: Tool | str, kb: KnowledgeBase) -> None:
        self._tool = _construct(tool, kb) if isinstance(tool, str) else tool
        if not isinstance(self._tool, Tool) or isinstance(self._tool, type):
            raise InputError(f"{tool!r} is not an object with a name and a rank method", _CHECK)
        self._kb = kb
        self.name = self._tool.name
        self.costly = bool(getattr(self._tool, "costly", False))
        self.weight: float | None = getattr(self._tool, "weight", None)

    def rank(self, queries: Sequence[Query]) -> list[Ranking]:
        try:
            pairs = zip(queries, self._tool.rank(queries), strict=True)
            return [self._checked(query, ranking) for query, ranking in pairs]
        except Exception as error:
            raise LigateError(f"the tool {self.name} failed ({error!r})", _CHECK) from error

    def _checked(self, query: Query, ranking: Ranking) -> Ranking:
        kept: dict[str, Candidate] = {}
        unknown = []
        for given, _, score, alias in ranking.candidates:
            concept = self._kb.concept(given)
            if concept is None:
                unknown.append(given)
            elif query.group is None or query.group in concept.groups:
                kept.setdefault(
                    concept.id, Candidate(concept.id, concept.name, float(score), alias)
                )
        error = f"not in the KB: {', '.join(unknown)}" if unknown else ""
        parts = [part for part in ranking.composite if part in kept]
        return Ranking(
            [*kept.values()], dict(ranking.notes), ranking.error or error, ranking.rejects, parts
        )


def _construct(spec: str, kb: KnowledgeBase) -> Tool:
    module, _, name = spec.rpartition(":")
    try:
        tool: Tool = getattr(_import(module), name)(kb)
    except Exception as error:
        remedy = "Name a class that takes the KB, as module:Class or as path/file.py:Class."
        raise InputError(f"the tool {spec} cannot be loaded ({error!r})", remedy) from error
    return tool


def _import(module: str) -> ModuleType:
    """Import an installed module, or else a file, named from the working folder."""
    file = Path(module if module.endswith(".py") else f"{module.replace('.', '/')}.py")
    spec = importlib.util.spec_from_file_location(f"ligate_plugin_{file.stem}", file)
    installed = not module.endswith(".py") and importlib.util.find_spec(module.partition(".")[0])
    if installed or not file.is_file() or spec is None or spec.loader is None:
        return importlib.import_module(module)
    loaded = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(loaded)
    return loaded
