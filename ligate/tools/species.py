"""The species that a text names, for knowledge bases whose concepts have one."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter

from ligate.records import Mention
from ligate.text import sentence_starts

# NCBI Taxonomy ids of the common model organisms, each with its name and the words for it.
_SPECIES = {
    "9606": ("human", r"humans?|patients?|homo sapiens"),
    "10090": ("mouse", r"mouse|mice|murine|mus musculus"),
    "10116": ("rat", r"rats?|rattus"),
    "7955": ("zebrafish", r"zebrafish|danio"),
    "7227": ("fruit fly", r"drosophila|fly|flies"),
    "6239": ("C. elegans", r"elegans|caenorhabditis"),
    "4896": ("fission yeast", r"fission yeast|pombe"),
    "4932": ("budding yeast", r"yeasts?|saccharomyces|cerevisiae"),
    "3702": ("Arabidopsis", r"arabidopsis"),
    "8355": ("Xenopus", r"xenopus"),
    "9031": ("chicken", r"chickens?|chicks?"),
    "9823": ("pig", r"(?<!guinea )pigs?|porcine|swine"),
    "9913": ("cattle", r"bovine|cattle|cows?"),
    "562": ("E. coli", r"escherichia|e\. ?coli"),
}
# NCBI Gene files these genes under a reference strain.
_STRAINS = {"559292": "4932", "284812": "4896", "511145": "562"}
_WORDS = re.compile(
    "|".join(rf"\b(?P<t{taxon}>{words})\b" for taxon, (_, words) in _SPECIES.items()), re.IGNORECASE
)


def species_name(taxon: str) -> str:
    known = _SPECIES.get(_STRAINS.get(taxon, taxon))
    return known[0] if known else f"NCBI taxon {taxon}" if taxon.isdigit() else taxon


class SpeciesCues:
    """Where one document names a species."""

    def __init__(self, text: str) -> None:
        found = [*_WORDS.finditer(text)]
        self._starts = [word.start() for word in found]
        self._taxa = [str(word.lastgroup)[1:] for word in found]
        self._bounds = [*sentence_starts(text), len(text) + 1]
        self.main = next((taxon for taxon, _ in Counter(self._taxa).most_common(1)), "")

    def near(self, mention: Mention) -> str:
        """The last species before a mention in its sentence, or the next, or the document's."""
        sentence = bisect_right(self._bounds, mention.start)
        start, end = self._bounds[sentence - 1 : sentence + 1]
        after = bisect_left(self._starts, mention.end)
        for cue in (after - 1, after):
            if 0 <= cue < len(self._starts) and start <= self._starts[cue] < end:
                return self._taxa[cue]
        return self.main
