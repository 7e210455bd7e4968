"""`ligate learn`: from annotated documents to a profile."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ligate.agent.linker import open_kb
from ligate.agent.options import Options
from ligate.agent.toolbox import name_encoder
from ligate.errors import InputError
from ligate.kb.encoder import NONE, Encoder
from ligate.kb.folder import PROFILE, writing
from ligate.kb.profile import write_profile
from ligate.kb.store import KnowledgeBase
from ligate.learn.corpus import Annotated, annotated
from ligate.records import Document
from ligate.textfile import StrPath

logger = logging.getLogger(__name__)


def learn_profile(
    documents: Iterable[Document], kb: KnowledgeBase | StrPath, out: StrPath, **options: Any
) -> int:
    """Store the annotated mentions of `documents` in the folder `out`, and give their number."""
    chosen = Options.of(options)
    kb = open_kb(kb, chosen)
    return store_profile(annotated(documents, kb, chosen), kb, Path(out), chosen)


def store_profile(
    corpus: Iterable[Annotated], kb: KnowledgeBase, out: Path, options: Options
) -> int:
    if options.profile:
        raise InputError("learn does not add to a profile", "Give it all the corpora at once.")
    if options.llm or options.generator or options.tools:
        logger.warning(
            "A profile does not depend on --llm, --generator or --tools; give them to link."
        )
    encoder = name_encoder(kb, options)
    contexts = options.context_encoder or ("minilm" if encoder else NONE)
    with writing(out, PROFILE) as (folder, manifest):
        examples = [example for each in corpus for example in each.examples()]
        context_encoder = None if contexts == NONE else Encoder(contexts, options.device)
        manifest |= write_profile(folder, examples, kb, encoder, context_encoder)
    return len(examples)
