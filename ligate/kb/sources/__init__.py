"""Readers of vocabularies. Each streams its concepts; the format is told from the content."""

import re
from collections.abc import Callable, Iterator

from ligate.kb.sources.biosyn import read_biosyn
from ligate.kb.sources.ctd import read_ctd
from ligate.kb.sources.entries import Entry
from ligate.kb.sources.gene_info import read_gene_info
from ligate.kb.sources.obo import read_obo
from ligate.kb.sources.terms import read_term_lines, read_term_table
from ligate.textfile import TextFile

_SIGNS: list[tuple[str, Callable[[TextFile], Iterator[Entry]]]] = [
    (r"\A\s*format-version:|^\[Term\]\s*$", read_obo),
    (r"^(# ?)?(DiseaseName\tDiseaseID|ChemicalName\tChemicalID)\t", read_ctd),
    (r"^#?tax_id\tGeneID\t", read_gene_info),
    (r"\A\s*[\[{]", read_term_lines),
    (r"\A\s*[^\s,;]+\|\|", read_biosyn),
]


def read_source(file: TextFile) -> Iterator[Entry]:
    """Yield a vocabulary's concepts and obsolete ids."""
    for sign, reader in _SIGNS:
        if re.search(sign, file.head, re.MULTILINE):
            return reader(file)
    return read_term_table(file)


def release_of(file: TextFile) -> str:
    """The release that a vocabulary's header states, if it states one."""
    stated = re.search(r"^(?:data-version|# Report created): *(.+)", file.head, re.MULTILINE)
    return stated[1].strip() if stated else ""
