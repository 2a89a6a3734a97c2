"""The one place where bytes become text."""

from __future__ import annotations

import codecs
import gzip
import os
import re
import sys
import zlib
from pathlib import Path
from typing import NamedTuple, cast

import webencodings

from lcparse.errors import InputError

# A byte that does not decode is kept as a lone surrogate, which no decoded text holds.
_MARK = 0xDC00
_MARKED = re.compile("[\udc00-\udcff]")


class Text(NamedTuple):
    """Decoded text whose lines end in `\\n`, and its name for error messages."""

    content: str
    source: str


def read_text(path: str | os.PathLike[str], encoding: str = "utf-8") -> Text:
    """Read a file, a `.gz` file or `-` (standard input). A byte order mark overrides `encoding`."""
    text = read_marked_text(path, encoding)
    require_decoded(*text)
    return text


def read_marked_text(path: str | os.PathLike[str], encoding: str = "utf-8") -> Text:
    """Like `read_text`, but only mark the bytes that do not decode.

    This is for a format with comments, which calls `require_decoded` on all that is not one.
    """
    name = os.fspath(path)
    source = "standard input" if name == "-" else name
    data = _read_bytes(name, source)
    try:
        " ".encode(encoding)  # `lookup` alone lets through codecs like hex, which are not for text
        fallback = webencodings.Encoding(encoding, codecs.lookup(encoding))
        content, _ = webencodings.decode(data, fallback, errors="lcparse.mark")
    except (LookupError, ValueError):
        cause = f"unknown encoding {encoding!r}; give --encoding a name like latin-1 or shift_jis"
        raise InputError(cause) from None
    if "\0" in content:
        raise InputError(
            "this is not text, or is UTF-16 with no byte order mark; "
            "save it as plain UTF-8 text, or pass --encoding utf-16-le",
            source,
        )
    return Text(content.replace("\r\n", "\n").replace("\r", "\n"), source)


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


def _read_bytes(name: str, source: str) -> bytes:
    try:
        data = sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
        return gzip.decompress(data) if name.endswith(".gz") else data
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"not a whole gzip file ({error}); copy it again", source) from None
    except IsADirectoryError:
        raise InputError("this is a folder; name a file in it", source) from None
    except OSError as error:
        raise InputError(f"cannot read it ({error.strerror}); check the path", source) from None


def _mark(error: UnicodeError) -> tuple[str, int]:
    """Python's surrogateescape gives up on bytes below 128, which broken UTF-16 has."""
    bad = cast(UnicodeDecodeError, error)
    return chr(_MARK + bad.object[bad.start]), bad.end


codecs.register_error("lcparse.mark", _mark)
