"""`ligate learn`: from annotated documents to a profile."""

import hashlib
import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ligate.agent.intake import Intake
from ligate.agent.linker import open_kb
from ligate.agent.options import Options
from ligate.agent.toolbox import name_encoder
from ligate.errors import InputError
from ligate.kb.encoder import NONE, Encoder
from ligate.kb.folder import PROFILE, writing
from ligate.kb.profile import Example, write_profile
from ligate.kb.store import KnowledgeBase
from ligate.progress import progress
from ligate.records import PREDICTED, Document
from ligate.text import Context, key
from ligate.textfile import StrPath
from ligate.tools.abbreviations import expand, find_abbreviations

logger = logging.getLogger(__name__)


def learn_profile(
    documents: Iterable[Document], kb: KnowledgeBase | StrPath, out: StrPath, **options: Any
) -> int:
    """Store the annotated mentions of `documents` in the folder `out`, and give their number."""
    chosen = Options.of(options)
    if chosen.profile:
        raise InputError("learn does not add to a profile", "Give it all the corpora at once.")
    kb = open_kb(kb, chosen)
    encoder = name_encoder(kb, chosen)
    contexts = chosen.context_encoder or ("minilm" if encoder else NONE)
    with writing(Path(out), PROFILE) as (folder, manifest):
        examples = [*_examples(documents, kb, Intake(kb, chosen))]
        context_encoder = None if contexts == NONE else Encoder(contexts, chosen.device)
        manifest |= write_profile(folder, examples, kb, encoder, context_encoder)
    return len(examples)


def _examples(
    documents: Iterable[Document], kb: KnowledgeBase, intake: Intake
) -> Iterator[Example]:
    left_out: Counter[str] = Counter()
    usable = 0
    with progress("Reading documents") as advance:
        for document in map(intake.clean, documents):
            chosen = intake.select(document)
            defined = find_abbreviations(document.text, [mention for mention, _ in chosen])
            # Ids repeat and can be missing, so a document is known by its text.
            digest = hashlib.sha256(document.text.encode()).hexdigest()[:16]
            for mention, group in chosen:
                ids = tuple(dict.fromkeys(i for gold in mention.gold for i in kb.resolve(gold)))
                if mention.status == PREDICTED:
                    left_out['with the status "predicted"'] += 1
                elif not mention.gold:
                    left_out["without an id"] += 1
                elif not ids:
                    left_out["with ids that the KB lacks"] += 1
                elif not key(mention.text):
                    left_out["without a letter or a digit"] += 1
                else:
                    usable += 1
                    context = Context.around(document.text, mention.start, mention.end)
                    yield Example(digest, expand(mention.text, defined), ids, context, group)
            advance(1)
    intake.warn()
    reasons = ", ".join(f"{count} {reason}" for reason, count in left_out.items())
    if not usable:
        cause = f"there is no annotated mention to learn from ({reasons or 'none was found'})"
        raise InputError(cause, "Give mentions with ids of this KB, checked by a person.")
    if reasons:
        logger.warning("Mentions left out: %s.", reasons)
