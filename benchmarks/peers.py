"""Measures scispaCy and Gilda. `benchmarks.linking` runs this in the peers' own environment.

Usage: peers.py build|scispacy|gilda WORK. It reads terms.jsonl and mentions.json from WORK, and
prints its result as one line of JSON.
"""

import json
import sys
import time
from pathlib import Path


def scispacy_index(work: Path):
    """Build the index, or load it where the folder has one."""
    from scispacy.candidate_generation import create_tfidf_ann_index
    from scispacy.linking_utils import KnowledgeBase

    kb = KnowledgeBase(str(work / "terms.jsonl"))
    (work / "scispacy").mkdir(exist_ok=True)
    return kb, *create_tfidf_ann_index(str(work / "scispacy"), kb)


def scispacy(work: Path):
    from scispacy.candidate_generation import CandidateGenerator

    kb, aliases, vectorizer, index = scispacy_index(work)
    generator = CandidateGenerator(index, vectorizer, aliases, kb)

    def best(candidates):
        top = max(candidates, key=lambda candidate: max(candidate.similarities), default=None)
        return top.concept_id if top else None

    # As its EntityLinker does: one call for each document, with 30 neighbours.
    return lambda texts: [best(candidates) for candidates in generator(texts, 30)]


def spell_out(documents):
    """Expand abbreviations as scispaCy's own pipeline does."""
    import spacy
    from scispacy.abbreviation import AbbreviationDetector

    nlp = spacy.blank("en")
    detect = AbbreviationDetector(nlp)
    for text, mentions in documents:
        defined = {s.text: s._.long_form.text for s in detect(nlp(text))._.abbreviations}
        yield from (defined.get(mention, mention) for mention in mentions)


def gilda(work: Path):
    from gilda import Grounder, Term
    from gilda.process import normalize

    terms = []
    for line in (work / "terms.jsonl").read_text(encoding="utf-8").splitlines():
        record = json.loads(line)
        name, (prefix, local) = record["canonical_name"], record["concept_id"].split(":")
        for text in (name, *record["aliases"]):
            status = "name" if text == name else "synonym"
            terms.append(Term(normalize(text), text, prefix, local, name, status, "medic"))
    grounder = Grounder(terms)

    def best(text):
        matches = grounder.ground(text)  # with a context, Gilda would download its own models
        return f"{matches[0].term.db}:{matches[0].term.id}" if matches else None

    return lambda texts: [best(text) for text in texts]


def main(task: str, work: Path) -> dict:
    if task == "build":
        import scispacy.candidate_generation as _  # noqa: F401 (importing is not building)

        began = time.perf_counter()
        scispacy_index(work)
        return {"seconds": time.perf_counter() - began}
    link = PEERS[task](work)
    mentions = json.loads((work / "mentions.json").read_text(encoding="utf-8"))
    began = time.perf_counter()
    count = sum(len(link(texts)) for texts in mentions["speed"])
    rate = count / (time.perf_counter() - began)
    plain = [text for _, texts in mentions["recall"] for text in texts]
    texts = [*spell_out(mentions["recall"])] if task == "scispacy" else plain
    return {"rate": rate, "ids": link(texts)}


PEERS = {"scispacy": scispacy, "gilda": gilda}

if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1], Path(sys.argv[2]))))
