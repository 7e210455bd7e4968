"""The UMLS Metathesaurus: MRCONSO.RRF, with MRSTY, MRDEF and MRCUI from the same folder."""

from collections.abc import Iterator
from pathlib import Path

from ligate.errors import InputError
from ligate.kb.sources.entries import Entry, Obsolete
from ligate.kb.sources.selection import ST21PV, Selection
from ligate.kb.sources.semantics import groups_of
from ligate.kb.sources.spool import Spooled, gathered
from ligate.records import Alias, Concept
from ligate.textfile import TextFile, open_text

NAMES = "MRCONSO.RRF"

# MedMentions' subset (Mohan and Li 2019): 21 types with all below them, from 18 vocabularies.
_ST21PV_BRANCHES = """A1.1.2 A1.1.3 A1.1.4 A1.2 A1.3.1 A1.4.1 A1.4.2 A1.4.3 A2.1.4.1 A2.1.5 A2.2
    A2.3.1 A2.4 A2.6.1 A2.7 A2.9.1 A2.9.2 B1.3.1 B1.3.2 B2.2.1 B2.3""".split()
_ST21PV_SOURCES = """CPT FMA GO HGNC HPO ICD10 ICD10CM ICD9CM MDR MSH MTH NCBI NCI NDDF NDFRT OMIM
    RXNORM SNOMEDCT_US""".split()
_LANGUAGES = {"EN": "ENG", "ES": "SPA", "FR": "FRE", "DE": "GER", "NL": "DUT", "IT": "ITA"}
_LANGUAGES |= {"PT": "POR", "SV": "SWE", "RU": "RUS", "JA": "JPN", "ZH": "CHI", "PL": "POL"}


def read_umls(file: TextFile, selection: Selection) -> Iterator[Entry]:
    wanted = {kind.casefold() for kind in selection.semantic_types}
    branches = tuple(f"{each}." for each in _ST21PV_BRANCHES)
    for cui, found in gathered(_rows(file, selection)):
        yield from (Obsolete(f"UMLS:{cui}", f"UMLS:{new}") for (new,) in found["merged"])
        types = tuple(dict.fromkeys(tui for tui, _, _ in found["type"]))
        labels = {*types, *groups_of(types), *(name for _, _, name in found["type"])}
        if (
            found["name"]
            and (not wanted or wanted & {label.casefold() for label in labels})
            and (
                not selection.preset
                or any(f"{n}.".startswith(branches) for _, n, _ in found["type"])
            )
        ):
            name, *others = (text for _, text in sorted(found["name"], key=lambda row: row[0]))
            yield Concept(
                f"UMLS:{cui}",
                name,
                tuple(map(Alias, dict.fromkeys(others))),
                definition=next((text for (text,) in found["definition"]), ""),
                types=tuple(name for _, _, name in found["type"]),
                groups=groups_of(types),
            )


def _rows(file: TextFile, selection: Selection) -> Iterator[Spooled]:
    languages = [_LANGUAGES.get(each.upper(), each.upper()) for each in selection.languages]
    languages = languages or ["ENG"]
    sources = {each.upper() for each in selection.vocabularies}
    sources = sources or set(_ST21PV_SOURCES if selection.preset == ST21PV else ())
    folder = Path(file.name).parent
    if not _sibling(folder, "MRSTY.RRF"):
        cause = "MRSTY.RRF, which has the semantic types, is not beside this file"
        raise InputError(cause, "Keep the release's files in one folder.", file.name)
    unseen = {*languages, *map(str.upper, selection.vocabularies)}
    for row in _fields(file, 18):
        cui, language, source, text, suppressed = (row[n] for n in (0, 1, 11, 14, 16))
        if unseen:
            unseen -= {language, source}
        if suppressed == "N" and language in languages and (not sources or source in sources):
            # The first language's preferred name sorts first.
            flaws = (row[2] != "P", row[4] != "PF", row[6] != "Y")
            yield cui, "name", [f"{languages.index(language):02}{flaws}", text]
    if unseen:
        cause = f"no name has the language or the vocabulary {', '.join(sorted(unseen))}"
        raise InputError(cause, "Spell them as UMLS does: ENG, FRE, MSH, SNOMEDCT_US.", file.name)
    for row in _optional(folder, "MRSTY.RRF", 6):
        yield row[0], "type", row[1:4]
    for row in _optional(folder, "MRDEF.RRF", 8):
        # A translation of MeSH is named MSH with its language.
        is_foreign = len(row[4]) == 6 and row[4][:3] == "MSH" and row[4][3:] not in languages
        if row[6] == "N" and not is_foreign and (not sources or row[4] in sources):
            yield row[0], "definition", [row[5]]
    for row in _optional(folder, "MRCUI.RRF", 7):
        if row[2] == "SY":
            yield row[0], "merged", [row[5]]


def _sibling(folder: Path, name: str) -> Path | None:
    return next((path for path in (folder / name, folder / f"{name}.gz") if path.is_file()), None)


def _optional(folder: Path, name: str, width: int) -> Iterator[list[str]]:
    if (path := _sibling(folder, name)) and path.stat().st_size:
        with open_text(path) as file:
            yield from _fields(file, width)


def _fields(file: TextFile, width: int) -> Iterator[list[str]]:
    for number, line in file.lines():
        fields = line.replace("\x1f", " ").split("|")
        if len(fields) in (width, width + 1):
            yield fields
        elif line.strip():
            cause = f"this row does not have the {width} fields of its RRF file"
            raise file.error(number, cause, "Unpack the release again.")
