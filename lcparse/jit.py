"""How kernels are compiled: once, cached on disk, and free of the interpreter lock."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from lcparse.messages import log

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parent.parent
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

# Numba compiles a function anew for each constant that it is called with, unless that is wrapped.
int64 = cast(Callable[[Any], int], np.int64)


class _Notice(event.Listener):  # type: ignore[misc]
    """Says once why a first run is slow."""

    given = False

    def on_start(self, compiling: Any) -> None:
        if not self.given and compiling.data["dispatcher"].__module__.startswith("lcparse."):
            self.given = True
            log.warning(
                "Compiling kernels for this kind of job. Later runs of it will start at once."
            )

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _Notice())


@cache
def _source(module: str) -> tuple[bytes, list[str]]:
    """A module's text, and the names of ours that it imports, some of which are no modules."""
    path = _ROOT.joinpath(*module.split(".")).with_suffix(".py")
    text = path.read_bytes() if path.is_file() else b""
    imports = re.findall(r"^from (lcparse[\w.]*) import ([\w, ]*)", text.decode(), re.MULTILINE)
    inner = [f"{parent}.{name}" for parent, names in imports for name in names.split(", ") if name]
    return text, [parent for parent, _ in imports] + inner


@cache
def _digest(module: str) -> str:
    """Of a module and of all of ours that it rests on."""
    found = [module]
    for name in found:
        found += [other for other in dict.fromkeys(_source(name)[1]) if other not in found]
    return sha256(b"".join(_source(name)[0] for name in found)).hexdigest()[:8]


def _cached(function: Function, allocates: bool) -> Function:
    # Numba checks only a kernel's own file, and after an upgrade would run the old code of those
    # that it calls. It names its cache files after the function, so the name holds the rest.
    function.__qualname__ += f"_{_digest(function.__module__)}"
    compiled = numba.njit(**_OPTIONS, _nrt=allocates)(function)
    with suppress(RuntimeError):  # neither the package's folder nor the user's can be written
        compiled.enable_caching()
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """A kernel that makes no arrays, and so spends nothing on counting references to them."""
    return _cached(function, False)


def allocating_kernel(function: Function) -> Function:
    return _cached(function, True)


def part(function: Function) -> Function:
    """A piece of a `kernel`, which Python never calls. It is cached within its callers."""
    options = {**_OPTIONS, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options, _nrt=False, forceinline=True)(function))
