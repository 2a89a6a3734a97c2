"""The libraries that are optional."""

from importlib import import_module
from typing import Any

from lcparse.errors import InputError


def require(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        command = f"pip install '.[{extra}]'"
        cause = f"{extra.upper()} needs {module.partition('.')[0]}"
        raise InputError(f"{cause}; in a clone of lcparse, run: {command}") from None
