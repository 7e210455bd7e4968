"""brat standoff files whose concept ids stand in annotators' notes."""

import re
from pathlib import Path

from ligate.ids import IdSplitter
from ligate.records import Document, Mention
from ligate.textfile import open_text, read_text

_SPAN = re.compile(r"(T\d+)\t(\S+) (\d+ \d+(?:;\d+ \d+)*)\t(.*)")
_NOTE = re.compile(r"#\d*\tAnnotatorNotes (T\d+)\t(.*)")


def read_brat(path: Path, split: IdSplitter) -> Document:
    """Read an .ann file and the .txt beside it. A discontinuous span is taken from end to end."""
    text = read_text(path.with_suffix(".txt"))
    spans: dict[str, Mention] = {}
    notes: dict[str, str] = {}
    if path.read_bytes().strip():
        with open_text(path) as file:
            for number, line in file.lines():
                if note := _NOTE.fullmatch(line):
                    notes[note[1]] = note[2]
                elif span := _SPAN.fullmatch(line):
                    offsets = [*map(int, re.split("[ ;]", span[3]))]
                    written = span[4] if len(offsets) == 2 else ""
                    spans[span[1]] = Mention(min(offsets), max(offsets), written, span[2])
                    spans[span[1]].check(text, file.at(number))
                elif line.startswith("T"):
                    remedy = "Write T1, a tab, the type with its offsets, a tab and the text."
                    raise file.error(number, "this is not a brat span", remedy)
    mentions = [
        Mention(m.start, m.end, m.text, m.type, split(notes.get(t, ""))) for t, m in spans.items()
    ]
    return Document(text, mentions, path.stem, source=str(path))
