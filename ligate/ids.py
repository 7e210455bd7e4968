"""One spelling for concept ids and for semantic groups."""

import re
from functools import lru_cache

_PREFIXES = {
    "mesh": "MESH",
    "msh": "MESH",
    "omim": "OMIM",
    "mim": "OMIM",
    "ncbigene": "NCBIGene",
    "ncbi gene": "NCBIGene",
    "ncbi_gene": "NCBIGene",
    "geneid": "NCBIGene",
    "entrez": "NCBIGene",
    "umls": "UMLS",
    "umls_cui": "UMLS",
    "sctid": "SNOMEDCT",
    "snomed": "SNOMEDCT",
    "snomedct": "SNOMEDCT",
    "snomed_ct": "SNOMEDCT",
    "snomedct_us": "SNOMEDCT",
    "hp": "HP",
    "hpo": "HP",
    "doid": "DOID",
    "mondo": "MONDO",
    "chebi": "CHEBI",
}
_OBO_STYLE = re.compile(r"(?:https?://purl\.obolibrary\.org/obo/)?([A-Za-z]+)_(\d+)")
_NO_CONCEPT = {"", "-", "-1", "nil", "none", "cui-less", "no_code", "nomap"}
_SPECIES_NOTE = re.compile(r"\(tax:\d+\)", re.IGNORECASE)
_RUINED = r"\d(?:[.,]\d+)?[Ee]\+\d+"
# Neither the comma nor the plus of 1,6E+16, an id that a spreadsheet ruined, separates anything.
_ID = re.compile(rf"\s*{_RUINED}|[^|,;+]+")

# The UMLS semantic groups, each with the labels that corpora use for it.
_GROUP_LABELS = {
    "ACTI": ["Activities & Behaviors"],
    "ANAT": ["Anatomy"],
    "CHEM": ["Chemicals & Drugs", "Chemical", "Chemicals"],
    "CONC": ["Concepts & Ideas"],
    "DEVI": ["Devices"],
    "DISO": ["Disorders", "Disorder", "Disease", "Diseases"],
    "GENE": ["Genes & Molecular Sequences", "Genes"],
    "GEOG": ["Geographic Areas"],
    "LIVB": ["Living Beings"],
    "OBJC": ["Objects"],
    "OCCU": ["Occupations"],
    "ORGA": ["Organizations"],
    "PHEN": ["Phenomena"],
    "PHYS": ["Physiology"],
    "PROC": ["Procedures", "Procedure"],
}
_GROUPS = {
    label.casefold(): code for code, labels in _GROUP_LABELS.items() for label in (code, *labels)
}


def curie(spelling: str) -> str:
    """Give a well-known prefix its usual form: `MSH:D003693` is `MESH:D003693`."""
    spelling = spelling.strip()
    if (obo := _OBO_STYLE.fullmatch(spelling)) and (
        obo[1].lower() in _PREFIXES or spelling.startswith("http")
    ):
        spelling = f"{obo[1]}:{obo[2]}"
    prefix, colon, local = spelling.partition(":")
    if not colon:
        return spelling
    return f"{_PREFIXES.get(prefix.strip().lower(), prefix)}:{local.strip()}"


@lru_cache(maxsize=1 << 16)
def split_ids(field: str) -> tuple[str, ...]:
    """Split a corpus's id field, leaving out species notes and the marks for "no concept"."""
    if field == "N+O":  # SPACCC's "NO", for no code, after a merge that took it for a composite
        return ()
    parts = (part.strip() for part in _ID.findall(_SPECIES_NOTE.sub("", field)))
    return tuple(dict.fromkeys(part for part in parts if part.lower() not in _NO_CONCEPT))


def is_ruined(spelling: str) -> bool:
    """Whether a spreadsheet has taken an id for a number, and rounded it."""
    return bool(re.fullmatch(_RUINED, spelling))


def group_code(label: str) -> str:
    """Name a semantic group: `Disorders` is `DISO`, and an unknown label is its own group."""
    label = label.strip().casefold()
    return _GROUPS.get(label, label)


def group_name(code: str) -> str:
    """Spell a semantic group out: `DISO` is `Disorders`."""
    return _GROUP_LABELS.get(code, [code])[0]
