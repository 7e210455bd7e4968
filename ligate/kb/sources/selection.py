"""Which part of a vocabulary is indexed."""

from collections.abc import Sequence
from dataclasses import dataclass

from ligate.errors import InputError

ST21PV = "st21pv"


@dataclass(frozen=True, kw_only=True)
class Selection:
    """docs/knowledge-bases.md explains each."""

    under: Sequence[str] = ()
    languages: Sequence[str] = ()
    vocabularies: Sequence[str] = ()
    semantic_types: Sequence[str] = ()
    preset: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        for name in ("under", "languages", "vocabularies", "semantic_types"):
            if isinstance(value := getattr(self, name), str):
                object.__setattr__(self, name, [p.strip() for p in value.split(",") if p.strip()])
        if self.preset not in (None, ST21PV):
            raise InputError(f"there is no preset {self.preset!r}", f"The only one is {ST21PV}.")
