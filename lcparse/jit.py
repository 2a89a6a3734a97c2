"""How kernels are compiled: once, cached on disk, and free of the interpreter lock."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"cache": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

# Numba compiles a function anew for each constant that it is called with, unless that is wrapped.
int64 = cast(Callable[[Any], int], np.int64)


def kernel(function: Function) -> Function:
    """A kernel that makes no arrays, and so spends nothing on counting references to them."""
    return cast(Function, numba.njit(**_OPTIONS, _nrt=False)(function))


def allocating_kernel(function: Function) -> Function:
    return cast(Function, numba.njit(**_OPTIONS, _nrt=True)(function))


def part(function: Function) -> Function:
    """A piece of a `kernel`, which Python never calls. It is cached within its callers."""
    options = {**_OPTIONS, "cache": False, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options, _nrt=False, forceinline=True)(function))
