"""Opening a file, gzipped or not, so that every fault names its file and line."""

import codecs
import gzip
import io
import json
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

from ligate import limits
from ligate.errors import InputError

StrPath = str | os.PathLike[str]

_HEAD = 1 << 16
_UNDECODED = re.compile("[\ud800-\udfff]")
_CONTAINERS = {b"PK\x03\x04": "xlsx", b"PAR1": "parquet"}
_JSON = "Write one whole JSON object on each line."


class _Rewound(io.RawIOBase):
    """A stream with its first bytes put back, because a pipe cannot seek."""

    def __init__(
        self, head: bytes, rest: IO[bytes] | gzip.GzipFile, check: Callable[[int], None] | None
    ) -> None:
        self._head, self._rest, self._check = io.BytesIO(head), rest, check
        self.count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        self.count += len(data)
        if self._check:
            self._check(self.count)
        return len(data)


class TextFile:
    """An open file whose `head` can be looked at before it is read, once, from the start.

    `container` is `xlsx` or `parquet` where it is no text, and is to be opened by its name.
    """

    def __init__(self, name: str, stream: IO[bytes]) -> None:
        self.name = name
        head = stream.read(_HEAD)
        self.container = _CONTAINERS.get(head[:4], "") if os.path.isfile(name) else ""
        self._packed = raw = _Rewound(head, stream, None)
        if head.startswith(b"\x1f\x8b"):
            unzipped = gzip.GzipFile(fileobj=raw)
            head = unzipped.read(_HEAD)
            raw = _Rewound(head, unzipped, self._check_size)
        self.bytes = io.BufferedReader(raw, _HEAD)
        utf16 = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        self._encoding = "utf-16" if utf16 else "utf-8-sig"
        text = "" if self.container else head.decode(self._encoding, "replace")
        self.head = re.sub(r"\r\n?", "\n", text)
        if head.startswith(b"\xd0\xcf\x11\xe0"):
            raise self.error(1, "this is an old or a locked Office file", "Save it as .xlsx.")
        if "\0" in self.head or self.head.startswith("%PDF"):
            line = self.head.count("\n", 0, max(0, self.head.find("\0"))) + 1
            raise self.error(line, "this is a binary file, not text", "Save it as UTF-8 text.")
        if len(head) < _HEAD and not self.head.strip() and not self.container:
            raise self.error(1, "the file is empty", "Check that it was saved or copied whole.")

    def _check_size(self, unpacked: int) -> None:
        if limits.is_bomb(self._packed.count, unpacked):
            raise InputError(*limits.BOMB, self.name)

    def has_suffix(self, *suffixes: str) -> bool:
        return self.name.lower().removesuffix(".gz").endswith(suffixes)

    def at(self, line: int) -> str:
        return f"{self.name}:{line}"

    def error(self, line: int, cause: str, remedy: str) -> InputError:
        return InputError(cause, remedy, self.at(line))

    def check(self, number: int, line: str) -> str:
        """Refuse a line that had bytes which are not UTF-8."""
        if not line.isascii() and _UNDECODED.search(line):
            cause = "the text is not UTF-8, but perhaps Windows-1252"
            raise self.error(number, cause, 'Save the file as UTF-8 (in Excel, as "CSV UTF-8").')
        return line

    def raw_lines(self, *, checked: bool = True, longest: int = limits.RECORD) -> Iterator[str]:
        """Yield the lines with their ends as they are in the file."""
        stream = io.TextIOWrapper(self.bytes, self._encoding, "surrogateescape", newline="")
        for number, line in enumerate(iter(lambda: stream.readline(longest + 1), ""), 1):
            if len(line) > longest:
                cause = f"this line has more than {longest:,} characters"
                raise self.error(number, cause, "Split it into several documents.")
            yield self.check(number, line) if checked else line

    def lines(self, *, checked: bool = True) -> Iterator[tuple[int, str]]:
        """Yield each line's number, and the line without its end."""
        return enumerate((line.rstrip("\r\n") for line in self.raw_lines(checked=checked)), 1)

    def read(self, longest: int) -> str:
        """The whole text, with its line ends as they are."""
        lines, size = [], 0
        for line in self.raw_lines(longest=longest):
            lines.append(line)
            if (size := size + len(line)) > longest:
                cause = f"this file has more than {longest:,} characters"
                raise self.error(len(lines), cause, "Split it, or give JSONL.")
        return "".join(lines)

    def parse_json(self, number: int, text: str) -> Any:
        """Parse JSON that begins on a line of this file."""
        try:
            value = json.loads(self.check(number, text), parse_constant=lambda name: None)
            if "\\ud" in text or "\\uD" in text:
                json.dumps(value, ensure_ascii=False).encode()  # refuses half a character
        except json.JSONDecodeError as error:
            cause = f"this is not valid JSON ({error.msg}, column {error.colno})"
            raise self.error(number + error.lineno - 1, cause, _JSON) from None
        except (ValueError, RecursionError) as error:
            raise self.error(number, f"this is not valid JSON ({error})", _JSON) from None
        return value

    def json_object(self, number: int, line: str) -> dict[str, Any]:
        record = self.parse_json(number, line)
        if not isinstance(record, dict):
            raise self.error(number, "this line is not a JSON object", _JSON)
        return record

    def json_lines(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """Yield the number and the JSON object of each line that is not blank."""
        return ((n, self.json_object(n, line)) for n, line in self.lines() if line.strip())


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
    """A whole document, with its line ends as they are."""
    with open_text(path) as file:
        if file.container:
            raise file.error(1, "this is a binary file, not text", "Save it as UTF-8 text.")
        return file.read(limits.DOCUMENT)
