"""MeSH's XML files of descriptors and of supplementary records."""

from collections.abc import Iterator

from ligate.kb.sources.entries import Entry
from ligate.records import Alias, Concept, Scope
from ligate.textfile import TextFile
from ligate.xmlfile import Element, line_of, records, refuse_entities

_SCOPES: dict[str | None, Scope] = {"NRW": "narrow", "BRD": "broad"}
# By the start of a tree number; the longest that fits holds.
_TREES = {"A": "ANAT", "B": "LIVB", "C": "DISO", "D": "CHEM", "E": "PROC", "E07": "DEVI"}
_TREES |= {"F": "PHYS", "F03": "DISO", "G": "PHEN", "H": "OCCU", "I": "ACTI", "J": "OBJC"}
_TREES |= {"M": "LIVB", "N": "PROC", "Z": "GEOG"}
_CLASSES = {"1": "CHEM", "2": "PROC", "3": "DISO", "4": "LIVB", "5": "LIVB", "6": "ANAT"}


def read_mesh(file: TextFile) -> Iterator[Entry]:
    owners: dict[str, str] = {}
    for record in records(file, "DescriptorRecord", "SupplementalRecord"):
        refuse_entities(file, record)
        prefix = "Descriptor" if record.tag == "DescriptorRecord" else "SupplementalRecord"
        code, name = (
            record.findtext(f"{prefix}{end}", "").strip() for end in ("UI", "Name/String")
        )
        if not code or not name:
            raise file.error(
                line_of(record), "this record lacks an id or a name", "Fetch it again."
            )
        trees = _texts(record, "TreeNumberList/TreeNumber")
        owners.update(dict.fromkeys(trees, f"MESH:{code}"))
        groups = [_TREES.get(tree[:3]) or _TREES.get(tree[0], "CONC") for tree in trees]
        usual = "CONC" if prefix == "Descriptor" else _CLASSES.get(record.get("SCRClass", "1"))
        notes = _texts(record, "ConceptList/Concept[@PreferredConceptYN='Y']/ScopeNote")
        headings = _texts(record, "HeadingMappedToList/*/DescriptorReferredTo/DescriptorUI")
        yield Concept(
            f"MESH:{code}",
            name,
            tuple(_aliases(record)),
            definition=next(iter(notes + _texts(record, "Note")), ""),
            groups=tuple(dict.fromkeys(groups or [usual or "CONC"])),
            parents=tuple(f"MESH:{heading.lstrip('*')}" for heading in headings),
        )
    for tree, child in owners.items():
        if parent := owners.get(tree.rpartition(".")[0]):
            yield Concept(child, "", parents=(parent,))


def _texts(element: Element, path: str) -> list[str]:
    return [
        text for each in element.iterfind(path) if (text := " ".join((each.text or "").split()))
    ]


def _aliases(record: Element) -> Iterator[Alias]:
    """A record has several concepts. Each says how it stands to the preferred one."""
    relations = {
        relation.findtext("Concept2UI"): relation.get("RelationName")
        for relation in record.iterfind("ConceptList/Concept/ConceptRelationList/ConceptRelation")
    }
    for concept in record.iterfind("ConceptList/Concept"):
        scope = _SCOPES.get(relations.get(concept.findtext("ConceptUI")), "related")
        for text in _texts(concept, "TermList/Term/String"):
            yield Alias(text, "exact" if concept.get("PreferredConceptYN") == "Y" else scope)
