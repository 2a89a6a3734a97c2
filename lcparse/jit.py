"""How kernels are compiled: once, cached on disk, and free of the interpreter lock.

Every use of Numba's private API is in this file. It is known to work with Numba 0.61 and 0.68.

No kernel's cache key depends on the text of this file. If a change here, other than to `_OPTIONS`,
alters the compiled code or how it is stored, raise `_CACHE_FORMAT`.
"""

import os
import pickle
import re
import sys
import tempfile
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, config, event, serialize
from numba.core.compiler import CompileResult
from numba.cpython.unsafe import numbers
from numba.misc.appdirs import AppDirs

from lcparse.messages import log

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parent.parent
_CHOSEN = [Path(config.CACHE_DIR).absolute()] if config.CACHE_DIR else []  # NUMBA_CACHE_DIR
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_CACHE_FORMAT = 1
_NOT_IN_KERNELS = ("lcparse.errors", "lcparse.jit", "lcparse.messages")
# A comment, a docstring, or an ordinary string, which is captured since it may hold a "#".
_PROSE = re.compile(
    r'''#.*|"""[^"]*(?:"(?!"")[^"]*)*"""|("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')'''
)

# Numba compiles a function anew for each constant that it is called with, unless that is wrapped.
int64 = cast(Callable[[Any], int], np.int64)
trailing_zeros = cast(Callable[[Any], int], numbers.trailing_zeros)

unsaved: list[str] = []  # the kernels that this process compiled and could not cache


def kernel(function: Function) -> Function:
    """A kernel that makes no arrays, and so spends nothing on counting references to them."""
    return _cached(function, allocates=False)


def allocating_kernel(function: Function) -> Function:
    return _cached(function, allocates=True)


def part(function: Function) -> Function:
    """A piece of a `kernel`, which Python never calls. It is cached within its callers."""
    return cast(Function, _jit(function, _nrt=False, forceinline=True, no_cpython_wrapper=True))


def compile_timer(report: Callable[[float], None]) -> AbstractContextManager[object]:
    """A block after which `report` gets the seconds spent on compiling or loading kernels."""
    return cast(AbstractContextManager[object], event.install_timer("numba:compiler_lock", report))


def _cached(function: Function, allocates: bool) -> Function:
    # Numba checks only a kernel's own file, and after an upgrade would run the old code of those
    # that it calls. The digest covers them all, and names both the files and the compiled symbols.
    function.__qualname__ += f"_{_digest(function.__module__)}"
    dispatcher = _jit(function, _nrt=allocates)
    dispatcher._cache = _Cache(function.__module__, function.__qualname__)
    return cast(Function, dispatcher)


def _jit(function: Callable[..., Any], **options: bool) -> Any:
    with _jit_enabled():
        dispatcher = numba.njit(**_OPTIONS, **options)(function)
    if _JIT_DISABLED:
        dispatcher.compile = _jit_enabled()(dispatcher.compile)
    return dispatcher


_JIT_DISABLED = bool(config.DISABLE_JIT)
_overriding = threading.RLock()


@contextmanager
def _jit_enabled() -> Iterator[None]:
    """Set NUMBA_DISABLE_JIT aside for our own kernels, which cannot run as plain Python.

    They use LLVM's vectors and machine integers. The user's own functions stay uncompiled.
    """
    with _overriding:
        disabled, config.DISABLE_JIT = config.DISABLE_JIT, 0
        try:
            yield
        finally:
            config.DISABLE_JIT = disabled


class _Cache(caching.NullCache):  # type: ignore[misc]
    """The compiled forms of one kernel, in Numba's own index and data files.

    Unlike Numba's cache, it reads folders that it cannot write to, and no fault in it is an error:
    whatever is missing, unreadable or damaged is compiled again.
    """

    def __init__(self, module: str, name: str) -> None:
        self._package, _, stem = module.rpartition(".")
        self._name = f"{stem}.{name}-{numba.__version__}.{sys.implementation.cache_tag}"

    def _file(self, folder: Path) -> Any:
        return caching.IndexDataCacheFile(str(folder), self._name, _CACHE_FORMAT)

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        key = signature, context.codegen().magic_tuple()
        for folder in _folders(self._package):
            with suppress(Exception):  # a damaged pickle can raise anything
                checksum, data = self._file(folder).load(key)
                # Damaged machine code would crash the process, and two processes that write at
                # once can leave an index that points to the other's entry.
                if checksum == _checksum(key, data):
                    return CompileResult._rebuild(context, *pickle.loads(data))
            if _is_writable(folder):
                break
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses that hold only in this process
            unsaved.append(self._name)
            return
        key, data = (signature, compiled.codegen.magic_tuple()), serialize.dumps(compiled._reduce())
        for folder in filter(_is_writable, _folders(self._package)):
            file = self._file(folder)
            with suppress(OSError):
                try:
                    file._load_index().get(key)
                except Exception:  # the index is damaged, so start it again
                    file.flush()
                file.save(key, (_checksum(key, data), data))
                return
        if not unsaved:
            log.warning("Kernels cannot be cached; set NUMBA_CACHE_DIR to a folder with room.")
        unsaved.append(self._name)


def _checksum(key: Any, data: bytes) -> int:
    return zlib.crc32(data, zlib.crc32(str(key).encode()))


def _folders(package: str) -> list[Path]:
    """Where kernels are looked for, in order, as far as the first folder that can be written."""
    chosen = [folder / package for folder in _CHOSEN]
    users = Path(AppDirs(appname="numba", appauthor=False).user_cache_dir, package)
    return [*chosen, _ROOT.joinpath(*package.split("."), "__pycache__"), users]


def _is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as probe:
            os.write(probe.fileno(), b"x")
    except OSError:
        return False
    return True


@cache
def _source(module: str) -> tuple[str, list[str]]:
    """A module's code, less comments and docstrings, and the names of ours that it imports.

    Some of those names are no modules, and have no code.
    """
    path = _ROOT.joinpath(*module.split(".")).with_suffix(".py")
    if module in _NOT_IN_KERNELS or not path.is_file():
        return "", []
    text = "".join(filter(None, _PROSE.split(path.read_text("utf-8"))))
    code = "\n".join(filter(None, map(str.rstrip, text.split("\n"))))
    imports = re.findall(r"^from (lcparse[\w.]*) import (\([^)]*|.*)", code, re.MULTILINE)
    inner = [f"{parent}.{name}" for parent, names in imports for name in re.findall(r"\w+", names)]
    return code, [parent for parent, _ in imports] + inner


@cache
def _digest(module: str) -> str:
    """A digest of the code of a module, and of all of ours that it imports, however indirectly."""
    modules = [module]
    for name in modules:
        modules += [other for other in dict.fromkeys(_source(name)[1]) if other not in modules]
    code = "".join(_source(name)[0] for name in modules)
    return sha256(f"{_OPTIONS}{code}".encode()).hexdigest()[:8]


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
