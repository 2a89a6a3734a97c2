"""Model files: a zip of a JSON header and plain arrays, as `numpy.savez` writes. No pickle."""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from lcparse.errors import InputError

VERSION = 2  # of the format that is written; every earlier one is read too
MAX_BYTES = 4 << 30  # unpacked

Loaded = TypeVar("Loaded")


class Stored(NamedTuple):
    """What a model of some `kind` keeps: `fields` that JSON can hold, and arrays of numbers.

    `version` is the format version that they follow, so that a reader can migrate an older model.
    """

    kind: str
    fields: dict[str, Any]
    arrays: dict[str, NDArray[Any]]
    version: int = VERSION


def encode(stored: Stored) -> bytes:
    header = {"format": "lcparse", "version": stored.version, "kind": stored.kind, **stored.fields}
    members: dict[str, Any] = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **members, **stored.arrays)
    return buffer.getvalue()


def is_model_file(path: str | os.PathLike[str]) -> bool:
    """Whether a file starts as a zip does. A pipe is not read, since that would use it up."""
    try:
        if not Path(path).is_file():
            return False
        with Path(path).open("rb") as file:
            return file.read(4) == b"PK\x03\x04"
    except OSError:
        return False  # reading it as text will say what is wrong


def kind_of(path: str | os.PathLike[str]) -> str | None:
    """The kind of model that a file holds. It is None for any other file, other zips included."""
    if not is_model_file(path):
        return None
    try:
        with Path(path).open("rb") as file, np.load(file, allow_pickle=False) as archive:
            header = json.loads(archive["header"].tobytes())
        return str(header["kind"]) if header["format"] == "lcparse" else None
    except _DAMAGE:
        return None


def read_model(path: str | os.PathLike[str], restore: Callable[[Stored], Loaded]) -> Loaded:
    """Read a model file. `restore` raises ValueError, LookupError or TypeError if it is unsound."""
    try:
        with Path(path).open("rb") as file, np.load(file, allow_pickle=False) as archive:
            if sum(member.file_size for member in archive.zip.infolist()) > MAX_BYTES:
                raise InputError(f"it is past the limit of {MAX_BYTES >> 30} GiB for a model")
            arrays = dict(archive)
        fields = json.loads(arrays.pop("header").tobytes())
        require(fields.pop("format") == "lcparse")
        if (version := fields.pop("version")) not in range(1, VERSION + 1):
            raise InputError(f"this model has format version {version}; upgrade lcparse to read it")
        return restore(Stored(fields.pop("kind"), fields, arrays, version))
    except InputError as error:
        raise InputError(error.cause, os.fspath(path)) from None
    except _DAMAGE:
        cause = "this is not a whole lcparse model; it may be cut short or altered"
        raise InputError(f"{cause}, so copy or train it again", os.fspath(path)) from None


_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError),
    *(ValueError, LookupError, TypeError, AttributeError, OverflowError),
)


def require(sound: Any) -> None:
    """Refuse a model file unless all of `sound` is true."""
    if not np.all(sound):
        raise ValueError("unsound model")
