"""The libraries that are optional."""

from importlib import import_module
from typing import Any

from lcparse.errors import InputError

# Each extra: what needs it, and its packages. A command that names them works however and
# wherever lcparse was installed.
_EXTRAS = {
    "dask": ("a scheduler", "distributed"),
    "penman": ("PENMAN", "penman"),
    "plot": ("a plot", "matplotlib"),
    "smiles": ("SMILES", "rdkit"),
}


def require(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError:
        use, packages = _EXTRAS[extra]
        cause = f"{use} needs the extra [{extra}]; install it with: pip install {packages}"
        raise InputError(cause) from None
