import json
import re
from pathlib import Path

from ligate import Document, Mention

ROOT = Path(__file__).parent.parent
TERMS = ROOT / "tests" / "data" / "terms.tsv"


def annotated(marked, id="d"):
    """Make a document from text with mentions written as [text], [text/type] or [text=gold]."""
    text, mentions = "", []
    for n, part in enumerate(re.split(r"\[(.*?)\]", marked)):
        if n % 2:
            part, _, gold = part.partition("=")
            part, _, kind = part.partition("/")
            span = len(text), len(text) + len(part)
            mentions.append(Mention(*span, part, kind or None, gold.split("|") if gold else ()))
        text += part
    return Document(text, mentions, id)


def jsonl(*documents):
    def mention(m):
        return {"start": m.start, "end": m.end, "text": m.text, "type": m.type, "ids": [*m.ids]}

    records = (
        {"id": d.id, "text": d.text, "mentions": [*map(mention, d.mentions)]} for d in documents
    )
    return "".join(json.dumps(record) + "\n" for record in records)


def parsed(output):
    return [json.loads(line) for line in output.splitlines()]


def first_ids(links):
    return [link.ids[0] if link.ids else None for link in links]
