"""Public names that are imported on first use, so that `lcparse --help` need not wait for Numba."""

import sys
from collections.abc import Callable, Mapping
from importlib import import_module


def lazy_exports(
    package: str, modules: Mapping[str, str]
) -> tuple[Callable[[str], object], Callable[[], list[str]], list[str]]:
    """Make the `__getattr__`, `__dir__` and `__all__` of a package.

    Call this in the `else` branch of `if TYPE_CHECKING`, and import the same names in the other
    branch. A type checker that saw the `__getattr__` would accept any misspelled name.

    Parameters
    ----------
    package
        The package's `__name__`.
    modules
        For each public name, the module that defines it, relative to the package.
    """

    def get_attribute(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module '{package}' has no attribute '{name}'")
        return getattr(import_module(f"{package}.{modules[name]}"), name)

    def list_attributes() -> list[str]:
        return sorted({*vars(sys.modules[package]), *modules})

    return get_attribute, list_attributes, list(modules)
