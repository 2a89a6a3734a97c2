"""Finding and downloading NLTK's data packages. This imports NLTK, which takes a second."""

from __future__ import annotations

import io
import tempfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import TypeVar
from xml.etree import ElementTree

import nltk

from lcparse.errors import InputError
from lcparse.messages import log

Result = TypeVar("Result")


def read_named_grammar(name: str, read: Callable[[Path], Result]) -> Result:
    """`read` the file of `nltk:PACKAGE/FILE`, which NLTK calls `nltk:grammars/PACKAGE/FILE`."""
    path = name.partition(":")[2].removeprefix("grammars/")
    package, _, file = path.partition("/")
    if not file:
        raise InputError("name a package and a file, as in nltk:large_grammars/atis.cfg", name)
    installed(lambda: nltk.data.find(f"grammars/{package}/"), "grammars", package, name)
    try:
        with nltk.data.find(f"grammars/{path}").open() as stream:
            data = stream.read()
    except (LookupError, ValueError, OSError):
        raise InputError(f"NLTK's package {package} has no such file", name) from None
    with tempfile.TemporaryDirectory() as folder:  # the package may be a zip
        copy = Path(folder, PurePosixPath(file).name)
        copy.write_bytes(data)
        try:
            return read(copy)
        except InputError as error:
            raise InputError(error.cause, name, error.line) from None


def is_nltk_data(path: str) -> bool:
    """Whether a file lies in one of the packages on NLTK's data path."""
    folders = (Path(root, kind) for root in nltk.data.path for kind in ("corpora", "grammars"))
    return any(Path(path).resolve().is_relative_to(folder.resolve()) for folder in folders)


def installed(find: Callable[[], Result], kind: str, package: str, name: str) -> Result:
    """What `find` gives, after downloading its package if it is not on NLTK's data path."""
    try:
        try:
            return find()
        except LookupError:
            _download(kind, package)
        return find()
    except (LookupError, ValueError, OSError, ElementTree.ParseError) as error:
        reason = "it is not there" if isinstance(error, LookupError) else error
        cause = (
            f"cannot get NLTK's package {package} ({reason}); check the name, and install it with "
            f"`python -m nltk.downloader {package}` or set NLTK_DATA to a folder that has it"
        )
        raise InputError(cause, name) from None


def _download(kind: str, package: str) -> None:
    downloader = nltk.downloader.Downloader()
    about = downloader.info(package)
    if getattr(about, "subdir", None) != kind:  # a collection, such as "all", has none
        raise ValueError(f"it is not among NLTK's {kind}")
    fields = ("author", "contact", "copyright", "license", "webpage")
    credits = [
        f"{field}: {value}"
        for field in fields
        if (value := getattr(about, field, "Unknown")) not in ("", "Unknown")
    ]
    log.warning(
        "Downloading %s with NLTK, to %s. The data is its owners', on their terms (%s).",
        about.name,
        downloader.download_dir,
        "; ".join(credits) or "see its README",
    )
    downloader.download(package, quiet=True, raise_on_error=True, print_error_to=io.StringIO())
