"""A document's links, written into its mentions, which is how every format takes them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ligate.records import APPROVALS, PREDICTED, Document, Link, LinkedDocument, Mention

#: What the formats without a place for it say of a link as `name=value`, beside its status.
NOTED = ("confidence", "calibrated", "negated")


def answered(linked: LinkedDocument, *, with_gold: bool = False) -> Document:
    """Mentions that were not selected stay as they came."""
    links = {id(link.mention): link for link in linked.links}
    mentions = [
        _answered(links[id(mention)], with_gold) if id(mention) in links else mention
        for mention in linked.document.mentions or ()
    ]
    return replace(linked.document, mentions=mentions)


def _answered(link: Link, with_gold: bool) -> Mention:
    answer: dict[str, Any] = {
        "name": link.name,
        "confidence": link.confidence,
        "calibrated": link.calibrated,
        "negated": link.negated,
        "candidates": [{"id": i, "name": name, "score": s} for i, name, s, _ in link.candidates],
        "evidence": link.evidence,
    }
    if with_gold:
        answer["gold"] = list(link.mention.gold)
    kept = {key: value for key, value in link.mention.extra.items() if key not in answer}
    return replace(link.mention, ids=link.ids, status=PREDICTED, extra=kept | answer)


def unanswered(evidence: object) -> str:
    """What to show in place of an answer."""
    return "withheld" if isinstance(evidence, dict) and "below" in evidence else "no concept"


def renamed(mention: Mention, name_of: Callable[[Sequence[str]], str | None]) -> Mention:
    """Where a person has changed the ids, the prediction's name and confidence no longer hold."""
    if mention.status not in APPROVALS:
        return mention
    name = name_of(mention.ids)
    if name == mention.extra.get("name"):
        return mention
    kept = {k: v for k, v in mention.extra.items() if k not in ("confidence", "calibrated")}
    return replace(mention, extra=kept | {"name": name})


def notes(mention: Mention) -> dict[str, str]:
    """A mention's status and what else is known of its link, as text."""
    known = {"status": mention.status} | {key: mention.extra.get(key) for key in NOTED}
    return {
        key: "_".join(str(v).lower().split()) for key, v in known.items() if v not in (None, "")
    }


def from_notes(noted: Mapping[str, str]) -> dict[str, Any]:
    """The `status` and `extra` of a mention that was written with `notes`."""
    extra: dict[str, Any] = {}
    for key in NOTED:
        value = noted.get(key, "").strip().lower().replace(",", ".")
        if key != "confidence" and value in ("true", "false"):
            extra[key] = value == "true"
        elif key == "confidence" and value.isascii() and value.replace(".", "", 1).isdigit():
            extra[key] = float(value)
    return {"status": noted.get("status", "").strip().lower() or None, "extra": extra}
