"""BigBio's KB schema: passages and entities, as a JSON record or a row of Parquet."""

from typing import Any

from ligate.formats.offsets import placed, spanning
from ligate.formats.passages import Passage, following, laid_out, string
from ligate.ids import curie, split_ids
from ligate.records import Document, Mention


def document(record: dict[str, Any], where: str) -> Document:
    with following("BigBio's KB schema", where):
        passages = [
            Passage(int(span[0]), string(text), where)
            for passage in record["passages"]
            for span, text in zip(passage["offsets"], passage["text"], strict=True)
            if text
        ]
        mentions = [*map(_mention, record["entities"] or ())]
        name = string(record.get("document_id") or record.get("id"))
    text, starts = laid_out(passages, mentions)
    found = placed(text, [(mention, where) for mention in mentions])
    known = ("id", "document_id", "passages", "entities")
    extra = {key: value for key, value in record.items() if value and key not in known}
    return Document(text, found, name, extra, starts[1:], where)


def _mention(entity: dict[str, Any]) -> Mention:
    ids = [
        curie(each if ":" in each or not link["db_name"] else f"{link['db_name']}:{each}")
        for link in entity.get("normalized") or ()
        for each in split_ids(string(link["db_id"]))
    ]
    return spanning(
        [(int(start), int(end)) for start, end in entity["offsets"]],
        " ".join(entity["text"]),
        type=string(entity.get("type")) or None,
        ids=tuple(dict.fromkeys(ids)),
        extra={"entity_id": entity["id"]} if entity.get("id") else {},
    )
