"""Opening a text file, gzipped or not, so that every fault names its file and line."""

import codecs
import gzip
import io
import json
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

from ligate.errors import InputError

StrPath = str | os.PathLike[str]

_HEAD = 1 << 16
_UNDECODED = re.compile("[\ud800-\udfff]")


class _Rewound(io.RawIOBase):
    """A stream with its first bytes put back, because a pipe cannot seek."""

    def __init__(self, head: bytes, rest: IO[bytes] | gzip.GzipFile) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


class TextFile:
    """An open file whose `head` can be looked at before it is read, once, from the start."""

    def __init__(self, name: str, stream: IO[bytes]) -> None:
        self.name = name
        head = stream.read(_HEAD)
        raw = _Rewound(head, stream)
        if head.startswith(b"\x1f\x8b"):
            unzipped = gzip.GzipFile(fileobj=raw)
            head = unzipped.read(_HEAD)
            raw = _Rewound(head, unzipped)
        self.bytes = io.BufferedReader(raw)
        utf16 = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        self._encoding = "utf-16" if utf16 else "utf-8-sig"
        self.head = re.sub(r"\r\n?", "\n", head.decode(self._encoding, "replace"))
        if "\0" in self.head or self.head.startswith("%PDF"):
            line = self.head.count("\n", 0, max(0, self.head.find("\0"))) + 1
            raise self.error(line, "this is a binary file, not text", "Save it as UTF-8 text.")
        if len(head) < _HEAD and not self.head.strip():
            raise self.error(1, "the file is empty", "Check that it was saved or copied whole.")

    def has_suffix(self, *suffixes: str) -> bool:
        return self.name.lower().removesuffix(".gz").endswith(suffixes)

    def at(self, line: int) -> str:
        return f"{self.name}:{line}"

    def error(self, line: int, cause: str, remedy: str) -> InputError:
        return InputError(cause, remedy, self.at(line))

    def raw_lines(self) -> Iterator[str]:
        """Yield the lines with their ends as they are in the file."""
        stream = io.TextIOWrapper(self.bytes, self._encoding, "surrogateescape", newline="")
        for number, line in enumerate(stream, 1):
            if not line.isascii() and _UNDECODED.search(line):
                raise self.error(number, "the text is not UTF-8", "Save the file as UTF-8.")
            yield line

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line's number, and the line without its end."""
        return enumerate((line.rstrip("\r\n") for line in self.raw_lines()), 1)

    def json_lines(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """Yield the number and the JSON object of each line that is not blank."""
        remedy = "Write one whole JSON object on each line."
        for number, line in self.lines():
            if not line.strip():
                continue
            try:
                record = json.loads(line)
                if "\\ud" in line or "\\uD" in line:
                    json.dumps(record, ensure_ascii=False).encode()  # refuses half a character
            except (ValueError, RecursionError) as error:
                detail = (
                    f"{error.msg}, column {error.colno}"
                    if isinstance(error, json.JSONDecodeError)
                    else error
                )
                raise self.error(number, f"this is not valid JSON ({detail})", remedy) from None
            if not isinstance(record, dict):
                raise self.error(number, "this line is not a JSON object", remedy)
            yield number, record


@contextmanager
def open_text(path: StrPath) -> Iterator[TextFile]:
    """Open a file, or standard input for `-`. Read faults in the block become `InputError`."""
    piped = os.fspath(path) == "-"
    name = "<stdin>" if piped else os.fspath(path)
    with ExitStack() as stack:
        try:
            stream = sys.stdin.buffer if piped else stack.enter_context(open(path, "rb"))
        except OSError as error:
            cause = f"cannot open the file ({error.strerror})"
            raise InputError(cause, "Check the path.", name) from None
        try:
            yield TextFile(name, stream)
        except (EOFError, zlib.error, gzip.BadGzipFile, UnicodeDecodeError) as error:
            cause = f"the file is damaged or cut short ({error})"
            raise InputError(cause, "Download or copy it again.", name) from None


def read_text(path: StrPath) -> str:
    """A whole file, with its line ends as they are."""
    with open_text(path) as file:
        return "".join(file.raw_lines())
