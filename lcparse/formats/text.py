"""The one place where bytes become text."""

from __future__ import annotations

import codecs
import gzip
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from io import BufferedReader
from pathlib import Path
from typing import NamedTuple, cast

import webencodings

from lcparse.errors import InputError

# A byte that does not decode is kept as a lone surrogate, which no decoded text holds.
_MARK = 0xDC00
_MARKED = re.compile("[\udc00-\udcff]")
_NOT_TEXT = (
    "this is not text; it may be a model, gzip data whose name does not end in .gz, "
    "or UTF-16 with no byte order mark, which needs --encoding utf-16-le"
)
MAX_TEXT = 1_000_000_000  # characters in a file that is read whole
MAX_LINE = 100_000_000  # and in a line of one that is streamed
_BLOCK = 1 << 20  # bytes that are read at a time


class Text(NamedTuple):
    """Decoded text whose lines end in `\\n`, and its name for error messages."""

    content: str
    source: str


def read_text(path: str | os.PathLike[str], encoding: str = "utf-8") -> Text:
    """Read a file, a `.gz` file or `-` (standard input). A byte order mark overrides `encoding`."""
    text = read_marked_text(path, encoding)
    require_decoded(*text)
    return text


def read_marked_text(
    path: str | os.PathLike[str], encoding: str = "utf-8", max_characters: int = MAX_TEXT
) -> Text:
    """Like `read_text`, but only mark the bytes that do not decode.

    This is for a format with comments, which calls `require_decoded` on all that is not one.
    """
    pieces, size, source = [], 0, source_of(path)
    for piece in _decoded(path, encoding):
        if (size := size + len(piece)) > max_characters:
            raise InputError(
                f"it is past the limit of {max_characters:,} characters for this file", source
            )
        pieces.append(piece)
    return Text("".join(pieces), source)


def source_of(path: str | os.PathLike[str]) -> str:
    """A file's name in messages."""
    name = os.fspath(path)
    return "standard input" if name == "-" else name


def stream_lines(
    path: str | os.PathLike[str], encoding: str = "utf-8"
) -> Iterator[tuple[int, list[str]]]:
    """The lines of `read_text` in runs, each with the number of its first.

    A run is what has arrived. Nothing more is read until the next is asked for, so a terminal or
    a waiting program can be answered line by line.
    """
    number, unfinished = 1, list[str]()
    for piece in _decoded(path, encoding):
        require_decoded(piece, source_of(path), number)
        *lines, rest = piece.split("\n")
        if lines:
            lines[0], unfinished = "".join((*unfinished, lines[0])), []
            yield number, lines
            number += len(lines)
        unfinished.append(rest)
        if not lines and sum(map(len, unfinished)) > MAX_LINE:
            cause = f"it is past the limit of {MAX_LINE:,} characters; put each sentence on a line"
            raise InputError(cause, source_of(path), number)
    if last := "".join(unfinished):
        yield number, [last]


def _decoded(path: str | os.PathLike[str], encoding: str) -> Iterator[str]:
    r"""The text piece by piece as it arrives, with `\n` for line ends and bad bytes marked."""
    unknown = f"unknown encoding {encoding!r}; give --encoding a name like latin-1 or shift_jis"
    try:
        " ".encode(encoding)  # `lookup` alone lets through codecs like hex, which are not for text
        fallback = webencodings.Encoding(encoding, codecs.lookup(encoding))
    except (LookupError, ValueError):
        raise InputError(unknown) from None
    decoder = webencodings.IncrementalDecoder(fallback, errors="lcparse.mark")
    source, after_return = source_of(path), False
    for data in _blocks(os.fspath(path), source):
        # The decoder waits for three bytes to look for a BOM in, but a first line may be shorter.
        short_line = decoder.encoding is None and len(data) < 3 and data.endswith(b"\n")
        try:
            piece = decoder.decode(data, final=short_line or not data)
        except ValueError:  # a codec that takes no error handler, or wants a mark
            raise InputError(_NOT_TEXT if "16" in encoding else unknown, source) from None
        if "\0" in piece:
            raise InputError(_NOT_TEXT, source)
        if piece:
            own = piece.removeprefix("\n") if after_return else piece
            after_return = piece.endswith("\r")
            yield own.replace("\r\n", "\n").replace("\r", "\n")


def require_decoded(content: str, source: str | None, line: int = 1) -> None:
    """Refuse marked text, which begins at `line`, if it holds a byte that did not decode."""
    if mark := _MARKED.search(content):
        raise InputError(
            f"byte 0x{ord(mark[0]) - _MARK:02X} does not decode; "
            "name the file's encoding with --encoding, such as --encoding latin-1",
            source,
            line + content.count("\n", 0, mark.start()),
        )


def excerpt(text: str, limit: int = 40) -> str:
    """The beginning of some input, quoted for a message."""
    return repr(text if len(text) <= limit else text[:limit] + "…")


def _blocks(name: str, source: str) -> Iterator[bytes]:
    """A file's bytes as they arrive, and then an empty block."""
    try:
        with nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as file:
            is_gzip = name.lower().endswith(".gz")
            plain = cast(BufferedReader, file)
            read = gzip.GzipFile(fileobj=plain).read if is_gzip else plain.read1
            while data := read(_BLOCK):
                yield data
        yield b""
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"not a whole gzip file ({error}); copy it again", source) from None
    except IsADirectoryError:
        raise InputError("this is a folder; name a file in it", source) from None
    except OSError as error:
        raise InputError(f"cannot read it ({error.strerror}); check the path", source) from None


def _mark(error: UnicodeError) -> tuple[str, int]:
    """Mark a byte that does not decode. Python's surrogateescape refuses bytes below 128."""
    bad = cast(UnicodeDecodeError, error)
    return chr(_MARK + bad.object[bad.start]), bad.end


codecs.register_error("lcparse.mark", _mark)
