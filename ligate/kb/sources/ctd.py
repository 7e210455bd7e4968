"""The Comparative Toxicogenomics Database's TSV files of diseases (MEDIC) and chemicals."""

from collections.abc import Iterator

from ligate.ids import curie, group_code
from ligate.kb.sources.entries import listed, published_rows
from ligate.records import Alias, Concept
from ligate.textfile import TextFile


def read_ctd(file: TextFile) -> Iterator[Concept]:
    kind = "Disease" if "DiseaseName\tDiseaseID" in file.head else "Chemical"
    for _, row in published_rows(file, f"{kind}Name", f"{kind}ID"):
        synonyms = "|".join(cell for column, cell in row.items() if column.endswith("Synonyms"))
        yield Concept(
            id=curie(row[f"{kind}ID"]),
            name=row[f"{kind}Name"].strip(),
            aliases=tuple(map(Alias, listed(synonyms))),
            # CTD writes the Disease Ontology's ids as DO:DOID:162.
            alt_ids=tuple(
                curie(i.removeprefix("DO:")) for i in listed(row.get(f"Alt{kind}IDs", ""))
            ),
            definition=row.get("Definition", "").strip(),
            types=listed(row.get("SlimMappings", "")),
            groups=(group_code(kind),),
            parents=tuple(map(curie, listed(row.get("ParentIDs", "")))),
        )
