"""Which part of a vocabulary is indexed."""

from collections.abc import Sequence
from dataclasses import dataclass

from ligate import settings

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
        settings.split_lists(self, "under", "languages", "vocabularies", "semantic_types")
        settings.check(self, {"preset": [ST21PV]}, {})
