"""How kernels are compiled: once, cached on disk, and free of the interpreter lock."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from lcparse.messages import log

Function = TypeVar("Function", bound=Callable[..., Any])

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


def _cached(function: Function, allocates: bool) -> Function:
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
