"""Writing files atomically, so that a failure leaves the old file, or none."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from lcparse.errors import InputError

SIGNATURE = "Drawn by lcparse"  # marks the pictures that may be replaced without --force


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace the file, or a link's target, only once all of `data` is on disk."""
    with _as_input_error(path):
        given = Path(path)
        if given.exists() and not given.is_file():
            given.write_bytes(data)  # a pipe or a device such as /dev/null must not be replaced
            return
        target = Path(os.path.realpath(given))
        draft = target.with_name(f"{target.name[:50]}.{os.urandom(4).hex()}.partial")
        with _created(draft, data):
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)


def require_writable(path: str | os.PathLike[str], inputs: Iterable[str] = ()) -> None:
    """Refuse, before long work, a file that cannot be written or that is one of the `inputs`."""
    with _as_input_error(path):
        target = Path(os.path.realpath(path))
        if os.fspath(path) == "-":
            raise InputError("this is not written to standard output; name a file", "-")
        sources = (Path("/dev/stdin" if name == "-" else name) for name in inputs)
        if target.is_file() and any(one.exists() and target.samefile(one) for one in sources):
            raise InputError("this is an input, and would be lost; name another file", str(path))
        if target.is_dir():
            raise InputError("this is a folder; name a file", str(path))
        if target.is_file() or not Path(path).exists():
            tempfile.TemporaryFile(dir=target.parent).close()


def make_folder(path: str | os.PathLike[str]) -> None:
    with _as_input_error(path):
        Path(path).mkdir(parents=True, exist_ok=True)


def write_new(stem: str, suffix: str, data: bytes) -> Path:
    """Write to the first free name of stem+suffix, stem-2+suffix, and so on, and return it."""
    names = (Path(f"{stem}-{n}{suffix}" if n > 1 else stem + suffix) for n in count(1))
    with _as_input_error(stem + suffix):
        while True:
            try:
                with _created(path := next(names), data):
                    return path
            except FileExistsError:
                continue


def signed_xml(document: bytes) -> bytes:
    """An SVG or other XML document, with a last comment that holds our name and its checksum."""
    return document + f"\n<!-- {SIGNATURE} {zlib.crc32(document):08x} -->\n".encode()


def is_own_picture(path: str | os.PathLike[str]) -> bool:
    """Whether lcparse drew this file. An SVG that was edited since then is the user's."""
    with _as_input_error(path):
        data = Path(path).read_bytes()
    if data.startswith((b"\x89PNG", b"%PDF")):
        return SIGNATURE.encode() in data
    return data == signed_xml(data.rpartition(b"\n<!--")[0])


@contextmanager
def _created(path: Path, data: bytes) -> Iterator[None]:
    """Write a file that did not exist, and remove it if that or the block fails."""
    file = None if _linked_when_whole(path, data) else path.open("xb")
    try:
        if file:
            _write_and_sync(file, data)
        yield
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def _linked_when_whole(path: Path, data: bytes) -> bool:
    """Write a file with no name and then name it, so that a killed process leaves nothing.

    Only Linux can do this, and not on every file system. The result says whether it was done.
    """
    if sys.platform == "linux":
        with suppress(OSError):  # if the fault is real, the ordinary way will report it
            descriptor = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o666)
            try:
                _write_and_sync(os.fdopen(descriptor, "wb", closefd=False), data)
                # Python follows the link in /proc only if it is given a descriptor too.
                os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor)
                return True
            finally:
                os.close(descriptor)
    return False


def _write_and_sync(file: BinaryIO, data: bytes) -> None:
    with file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _as_input_error(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"cannot write it ({error.strerror}); name a file in a folder you can write to"
        raise InputError(cause, os.fspath(path)) from None
