"""The species that a text names, for knowledge bases whose concepts have one."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ligate.errors import InputError
from ligate.records import Mention
from ligate.text import sentence_starts

HUMAN = "9606"
# NCBI Taxonomy ids of the common organisms, each with its name, and the words and cell lines
# that give it away.
_SPECIES = {
    HUMAN: (
        "human",
        r"humans?|patients?|homo sapiens|women|men|children|volunteers|hela|hek-?293t?|293t"
        r"|jurkat|hepg2|mcf-?7|a549|thp-?1|u937|k562|caco-?2|huvecs?|hct-?116|u2os|sh-sy5y",
    ),
    "10090": (
        "mouse",
        r"mouse|mice|murine|mus musculus|littermates|c57bl|balb|mefs?|(?:nih ?)?3t3|raw ?264"
        r"|c2c12|mc3t3",
    ),
    "10116": ("rat", r"rats?|rattus|wistar|sprague|pc-?12|h9c2"),
    "7955": ("zebrafish", r"zebra ?fish|danio|rerio"),
    "7227": ("fruit fly", r"drosophila|melanogaster|fly|flies"),
    "6239": ("C. elegans", r"elegans|caenorhabditis"),
    "4896": ("fission yeast", r"fission yeasts?|pombe|schizosaccharomyces"),
    "4932": ("budding yeast", r"yeasts?|saccharomyces|cerevisiae"),
    "3702": ("Arabidopsis", r"arabidopsis|thaliana"),
    "4530": ("rice", r"rice|oryza"),
    "4577": ("maize", r"maize|zea mays"),
    "8355": ("Xenopus", r"xenopus|laevis"),
    "9031": ("chicken", r"chickens?|chicks?|gallus"),
    "10141": ("guinea pig", r"guinea[ -]pigs?"),
    "9823": ("pig", r"pigs?|piglets?|porcine|swine"),
    "9913": ("cattle", r"bovine|cattle|cows?"),
    "9940": ("sheep", r"sheep|ovine"),
    "9615": ("dog", r"dogs?|canine"),
    "9986": ("rabbit", r"rabbits?"),
    "9544": ("rhesus macaque", r"rhesus|macaques?|macaca"),
    "562": ("E. coli", r"escherichia|e\. ?coli"),
}
# NCBI Gene files these genes under a reference strain.
_STRAINS = {"559292": "4932", "284812": "4896", "511145": "562", "39947": "4530"}
_PREFIXES = {"h": HUMAN, "hu": HUMAN, "hs": HUMAN, "m": "10090", "mu": "10090", "r": "10116"}
_PREFIXES |= {"z": "7955", "zf": "7955", "d": "7227", "Dm": "7227", "y": "4932", "Sc": "4932"}
_PREFIXES |= {"x": "8355", "At": "3702", "Os": "4530", "Ce": "6239"}
_PREFIX = re.compile(rf"({'|'.join(_PREFIXES)})-?(?=[A-Z]\w)")
_WORDS = re.compile(
    rf"\b(?:{'|'.join(f'(?P<t{taxon}>{words})' for taxon, (_, words) in _SPECIES.items())})\b",
    re.IGNORECASE,
)
# Here a species only supplies a method or a reagent.
_METHOD = re.compile(
    r"[ -]+(?:(?:one|two|three|[123])[ -]hybrid|serum|(?:mono|poly)clonal|anti|reticulocyte"
    r"|artificial|homolog|ortholog|counterpart)",
    re.IGNORECASE,
)
_IMPLIED = re.compile(
    r"patient|(?:wo)?men|children|volunteer|hela|jurkat|huvec|.*\d", re.IGNORECASE
)
_BESIDE = 2  # characters between a species and the mention that it stands before


def species_name(taxon: str) -> str:
    known = _SPECIES.get(_STRAINS.get(taxon, taxon))
    return known[0] if known else f"NCBI taxon {taxon}" if taxon.isdigit() else taxon


def taxon_of(spelling: str) -> str:
    """The taxon that an id or a name stands for. An unknown name is its own."""
    spelling = spelling.strip().removeprefix("NCBITaxon:")
    word = _WORDS.search(spelling)
    return str(word.lastgroup)[1:] if word else _STRAINS.get(spelling, spelling.casefold())


def chosen_species(wanted: Iterable[str], stored: Sequence[str]) -> list[str]:
    """The KB's own spellings of the species that a user names."""
    chosen = []
    for name in wanted:
        if not (found := [each for each in stored if each and taxon_of(each) == taxon_of(name)]):
            known = ", ".join([*dict.fromkeys(species_name(each) for each in stored if each)][:20])
            remedy = f"Its species are {known}." if known else "Leave out --species."
            raise InputError(f"the KB has no concepts of the species {name!r}", remedy)
        chosen += found
    return chosen


def split_prefix(symbol: str) -> tuple[str, str]:
    """`hTERT` is the human's `TERT`. Without a prefix, the taxon is empty."""
    prefix = _PREFIX.match(symbol)
    return (_PREFIXES[prefix[1]], symbol[prefix.end() :]) if prefix else ("", symbol)


def without_species(term: str) -> str:
    return " ".join(_WORDS.sub("", term).split()).strip("- ")


class Surroundings(NamedTuple):
    """The taxa in or just before a mention, nearest to it in its sentence, and in all of that."""

    own: str = ""
    nearest: str = ""
    sentence: frozenset[str] = frozenset()


class SpeciesCues:
    """Where one document names a species."""

    def __init__(self, text: str) -> None:
        self._found = [w for w in _WORDS.finditer(text) if not _METHOD.match(text, w.end())]
        self._starts = [word.start() for word in self._found]
        self._taxa = [str(word.lastgroup)[1:] for word in self._found]
        self._bounds = [*sentence_starts(text), len(text) + 1]
        self.counts = Counter(self._taxa)
        #: Those of the cues that are the species' own names, not patients or cell lines.
        self.stated = Counter(
            t for t, w in zip(self._taxa, self._found, strict=True) if not _IMPLIED.match(w[0])
        )
        self.main = next((taxon for taxon, _ in self.counts.most_common(1)), "")
        self.title = {*self._taxa[: bisect_left(self._starts, self._bounds[1])]}

    def around(self, mention: Mention) -> Surroundings:
        sentence = bisect_right(self._bounds, mention.start)
        first, last = (bisect_left(self._starts, b) for b in self._bounds[sentence - 1 :][:2])
        if first == last:
            return Surroundings()
        cue = min(max(first, bisect_left(self._starts, mention.end) - 1), last - 1)
        is_own = self._starts[cue] < mention.end and (
            self._found[cue].end() + _BESIDE >= mention.start
        )
        taxon = self._taxa[cue]
        return Surroundings(taxon if is_own else "", taxon, frozenset(self._taxa[first:last]))

    def near(self, mention: Mention) -> str:
        """The last species before a mention in its sentence, or the next, or the document's."""
        return self.around(mention).nearest or self.main
