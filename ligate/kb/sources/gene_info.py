"""NCBI Gene's gene_info files."""

from collections.abc import Iterator

from ligate.ids import curie
from ligate.kb.sources.entries import listed, published_rows
from ligate.records import Alias, Concept, Scope
from ligate.textfile import TextFile

_NAME_COLUMNS: dict[str, Scope] = {
    "Symbol_from_nomenclature_authority": "exact",
    "Full_name_from_nomenclature_authority": "exact",
    "description": "exact",
    "LocusTag": "exact",
    "Synonyms": "exact",
    "Other_designations": "related",  # mostly the names of a gene's products
}


def read_gene_info(file: TextFile) -> Iterator[Concept]:
    for _, cells in published_rows(file, "tax_id", "GeneID", "Symbol"):
        if cells["Symbol"] == "NEWENTRY":  # a placeholder, one for each species
            continue
        row = {column: cell for column, cell in cells.items() if cell != "-"}
        yield Concept(
            id=f"NCBIGene:{cells['GeneID']}",
            name=cells["Symbol"],
            aliases=tuple(
                Alias(text, scope)
                for column, scope in _NAME_COLUMNS.items()
                for text in listed(row.get(column, ""))
            ),
            alt_ids=tuple(map(_cross_reference, listed(row.get("dbXrefs", "")))),
            definition=row.get("description", ""),
            types=listed(row.get("type_of_gene", "")),
            groups=("GENE",),
            species=cells["tax_id"],
        )


def _cross_reference(spelling: str) -> str:
    """NCBI repeats the prefix of ids that have one of their own, as in HGNC:HGNC:5."""
    return curie(":".join(spelling.split(":")[-2:]))
