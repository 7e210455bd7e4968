"""Readers of vocabularies. Each streams its concepts; the format is told from the content."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ligate.errors import InputError
from ligate.kb.sources import snomed, umls
from ligate.kb.sources.biosyn import read_biosyn
from ligate.kb.sources.ctd import read_ctd
from ligate.kb.sources.entries import Entry
from ligate.kb.sources.gene_info import read_gene_info
from ligate.kb.sources.mesh import read_mesh
from ligate.kb.sources.obo import read_obo
from ligate.kb.sources.selection import Selection
from ligate.kb.sources.terms import read_term_lines, read_term_table
from ligate.textfile import StrPath, TextFile, open_text

_SIGNS: list[tuple[str, Callable[[TextFile], Iterator[Entry]]]] = [
    (r"\A\s*format-version:|^\[Term\]\s*$", read_obo),
    (r"^(# ?)?(DiseaseName\tDiseaseID|ChemicalName\tChemicalID)\t", read_ctd),
    (r"^#?tax_id\tGeneID\t", read_gene_info),
    (r"\A\s*<(?s:.*)<(Descriptor|Supplemental)RecordSet", read_mesh),
    (r"\A\s*[\[{]", read_term_lines),
    (r"\A\s*[^\s,;]+\|\|", read_biosyn),
]
_RELEASE = r"^(?:data-version|# Report created): *(.+)|nlm\w+recordset_(\d{4})"


@contextmanager
def open_source(path: StrPath, selection: Selection) -> Iterator[tuple[str, Iterator[Entry]]]:
    """Give the release that a vocabulary states, if any, and its concepts and obsolete ids."""
    if Path(path).is_dir():
        if concepts := sorted(Path(path).rglob(snomed.CONCEPTS)):
            yield concepts[-1].stem.rpartition("_")[2], snomed.read_snomed(Path(path), selection)
            return
        found = sorted(Path(path).rglob(f"{umls.NAMES}*"))
        if not found:
            cause = "this folder has neither UMLS's MRCONSO.RRF nor a SNOMED CT snapshot"
            raise InputError(cause, "Give other vocabularies as files.", str(path))
        path = found[0]
    if re.search(r"\.RRF\.a[a-z]\b", str(path)):
        cause = "this is only one piece of a file that was split"
        raise InputError(cause, f"Unpack the pieces, and join them as {umls.NAMES}.", str(path))
    with open_text(path) as file:
        stated = re.search(_RELEASE, file.head, re.MULTILINE)
        yield (stated[1] or stated[2]).strip() if stated else "", _read(file, selection)


def _read(file: TextFile, selection: Selection) -> Iterator[Entry]:
    if re.match(r"C\d{7}\|[A-Z]{3}\|[PS]\|", file.head):
        return umls.read_umls(file, selection)
    if re.match(r"C\d{7}\|[TA]\d+\||id\teffectiveTime\tactive\t", file.head):
        raise file.error(1, "this is only one table of a release", "Give the release's folder.")
    if (
        selection.languages
        or selection.vocabularies
        or selection.semantic_types
        or selection.preset
    ):
        cause = "only UMLS and SNOMED CT are filtered by language, vocabulary, type or preset"
        raise InputError(cause, "Leave those out; --under keeps a branch.", file.name)
    for sign, reader in _SIGNS:
        if re.search(sign, file.head, re.MULTILINE):
            return reader(file)
    return read_term_table(file, selection.sheet)
