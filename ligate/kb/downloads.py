"""Vocabularies by name or by URL, fetched once from their publisher into the cache."""

import datetime
import hashlib
import http.client
import logging
import os
import re
import urllib.error
import urllib.request
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from filelock import FileLock

from ligate.errors import InputError, LigateError
from ligate.progress import progress

logger = logging.getLogger(__name__)


class Published(NamedTuple):
    """In a URL, `{year}` is that of the latest release, and `{species}` a file of `_SPECIES`."""

    urls: list[str]
    licence: str


_MESH = "https://nlmpubs.nlm.nih.gov/projects/mesh/MESH_FILES/xmlmesh"
PUBLISHED = {
    "medic": Published(
        ["https://ctdbase.org/reports/CTD_diseases.tsv.gz"],
        "CTD's terms, which ask for a citation, and a licence for commercial use "
        "(https://ctdbase.org/about/legal.jsp)",
    ),
    "mesh": Published(
        [f"{_MESH}/desc{{year}}.gz", f"{_MESH}/supp{{year}}.gz"],
        "the NLM's terms and conditions "
        "(https://www.nlm.nih.gov/databases/download/terms_and_conditions_mesh.html)",
    ),
    "mondo": Published(["https://purl.obolibrary.org/obo/mondo.obo"], "CC BY 4.0"),
    "hpo-latest": Published(
        ["https://purl.obolibrary.org/obo/hp.obo"], "the HPO licence (https://hpo.jax.org/license)"
    ),
    "ncbi-gene": Published(
        ["https://ftp.ncbi.nlm.nih.gov/gene/DATA/GENE_INFO/{species}.gene_info.gz"],
        "NCBI's policies (https://www.ncbi.nlm.nih.gov/home/about/policies/)",
    ),
}
_SPECIES = {
    "human 9606": "Mammalia/Homo_sapiens",
    "mouse 10090": "Mammalia/Mus_musculus",
    "rat 10116": "Mammalia/Rattus_norvegicus",
    "pig 9823": "Mammalia/Sus_scrofa",
    "cattle 9913": "Mammalia/Bos_taurus",
    "dog 9615": "Mammalia/Canis_familiaris",
    "chicken 9031": "Non-mammalian_vertebrates/Gallus_gallus",
    "xenopus 8355": "Non-mammalian_vertebrates/Xenopus_laevis",
    "zebrafish 7955": "Non-mammalian_vertebrates/Danio_rerio",
    "fly 7227": "Invertebrates/Drosophila_melanogaster",
    "worm 6239": "Invertebrates/Caenorhabditis_elegans",
    "yeast 4932 559292": "Fungi/Saccharomyces_cerevisiae",
    "arabidopsis 3702": "Plants/Arabidopsis_thaliana",
}
_TIMEOUT, _CHUNK = 60, 1 << 20


class _Missing(InputError):
    """The server has no such file."""


def is_remote(source: str) -> bool:
    """A file of that name wins, but not a folder, which may be the KB of an earlier run."""
    is_named = source.partition(":")[0] in PUBLISHED and not os.path.isfile(source)
    return is_named or source.startswith(("http://", "https://"))


def download(source: str, cache: Path, *, refresh: bool) -> list[Path]:
    """Give the cached files of a published name or of a URL."""
    name, _, species = source.partition(":")
    if name not in PUBLISHED:
        return [_cached(source, cache, refresh)]
    urls, licence = PUBLISHED[name]
    if species and name != "ncbi-gene":
        raise InputError(f"{name} has no species", f"Write {name} alone.")
    file = _species_file(species) if name == "ncbi-gene" else ""
    logger.info("%s is under %s.", source, licence)
    return [_cached(url.replace("{species}", file), cache, refresh) for url in urls]


def _species_file(wanted: str) -> str:
    for names, file in _SPECIES.items():
        if wanted.lower().replace(" ", "_") in (*names.split(), file.partition("/")[2].lower()):
            return file
    known = ", ".join(names.split()[0] for names in _SPECIES)
    remedy = f"Write ncbi-gene: with one of {known}, or give the URL of a gene_info file."
    raise InputError(f"there is no download for the species {wanted!r}", remedy)


def _cached(url: str, cache: Path, refresh: bool) -> Path:
    folder = cache / "downloads" / hashlib.sha256(url.encode()).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        kept = [path for path in folder.iterdir() if not path.name.startswith(".")]
        if kept and not refresh:
            day = datetime.date.fromtimestamp(kept[0].stat().st_mtime)
            logger.info("Using %s as it was on %s; see --refresh.", kept[0].name, day)
            return kept[0]
        new = _latest(url, folder)
        for old in set(kept) - {new}:
            old.unlink()
        return new


def _latest(url: str, folder: Path) -> Path:
    """The folder of MeSH's current files has next year's from December on."""
    year = datetime.date.today().year
    *guesses, last = dict.fromkeys(url.replace("{year}", str(year + n)) for n in (1, 0, -1))
    for guess in guesses:
        try:
            return _fetch(guess, folder)
        except _Missing:
            continue
    return _fetch(last, folder)


def _fetch(url: str, folder: Path) -> Path:
    shown = re.sub(r"(?<=//)[^/]*@|[?#].*", "", url)  # either may hold a key
    remedy = "Download the file yourself, and give its path."
    partial = folder / ".partial"
    try:
        name = re.sub(r"[^\w.-]", "_", urlsplit(url).path.rpartition("/")[2]).lstrip(".")
        request = urllib.request.Request(url, headers={"User-Agent": "ligate"})
        with urllib.request.urlopen(request, timeout=_TIMEOUT) as reply, partial.open("wb") as file:
            if reply.headers.get_content_type() == "text/html":
                raise _Missing("the server sent a web page, not a vocabulary", remedy, shown)
            with progress(f"Downloading {name}", reply.length) as advance:
                while chunk := reply.read(_CHUNK):
                    advance(file.write(chunk))
            if reply.length:
                raise LigateError("the download was cut short", "Try again.", shown)
        return partial.replace(folder / (name[-100:] or "vocabulary"))
    except urllib.error.HTTPError as error:
        error.close()
        kind = _Missing if error.code == 404 else LigateError
        raise kind(f"the server answered {error.code} {error.reason}", remedy, shown) from None
    except (ValueError, http.client.InvalidURL):
        raise InputError("this URL cannot be used", remedy, shown) from None
    except (OSError, http.client.HTTPException) as error:
        cause = f"the download failed ({getattr(error, 'reason', error)})"
        raise LigateError(cause, remedy, shown) from None
    finally:
        partial.unlink(missing_ok=True)
