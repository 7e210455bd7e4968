"""Ligate links mentions in biomedical documents to concepts in a knowledge base."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ligate.errors import InputError, LigateError
from ligate.records import Alias, Candidate, Concept, Document, Link, LinkedDocument, Mention

if TYPE_CHECKING:
    from ligate.agent.linker import Linker
    from ligate.eval.analysis import evaluate
    from ligate.formats import read_documents
    from ligate.formats.output import write_documents
    from ligate.kb.build import build_kb
    from ligate.kb.store import KnowledgeBase
    from ligate.learn.encoder import train_encoder
    from ligate.learn.generator import train_generator
    from ligate.learn.profile import learn_profile

__version__ = "0.1.0"
__all__ = [
    "Alias",
    "Candidate",
    "Concept",
    "Document",
    "InputError",
    "KnowledgeBase",
    "LigateError",
    "Link",
    "LinkedDocument",
    "Linker",
    "Mention",
    "build_kb",
    "evaluate",
    "learn_profile",
    "read_documents",
    "train_encoder",
    "train_generator",
    "write_documents",
]

# These load on first use, so that `import ligate` and `ligate --help` stay quick.
_LAZY = {
    "KnowledgeBase": "ligate.kb.store",
    "Linker": "ligate.agent.linker",
    "build_kb": "ligate.kb.build",
    "evaluate": "ligate.eval.analysis",
    "learn_profile": "ligate.learn.profile",
    "read_documents": "ligate.formats",
    "train_encoder": "ligate.learn.encoder",
    "train_generator": "ligate.learn.generator",
    "write_documents": "ligate.formats.output",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'ligate' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)
