"""A structure and its probabilities as the named arrays of a model file or a checkpoint."""

from typing import Any

import numpy as np

from lcparse.arrays import Floats, Ints, ints
from lcparse.formats.model_file import require
from lcparse.models.chunks.structure import BOUNDARY, Mixture, Structure

# The name of each array in a file, and the field of `Structure` that it holds.
_FIELDS = {
    "pairs": "superstructures",
    "members": "members",
    "generators": "generators",
    "links": "links",
}


def to_arrays(structure: Structure, weights: Floats, prefix: str = "") -> dict[str, Any]:
    """The rules and a weight for each outcome, under names that start with `prefix`."""
    arrays = {prefix + name: getattr(structure, field) for name, field in _FIELDS.items()}
    return arrays | {prefix + "probs": weights}


def _is_acyclic(superstructures: Ints, first_superstructure: int) -> bool:
    """Whether no super-structure contains itself through super-structures alone."""
    children = superstructures - first_superstructure
    children[(children < 0) | (children >= len(children))] = -1  # any other kind of symbol
    finite = np.zeros(len(children) + 1, np.bool_)
    finite[-1] = True
    while (newly_finite := finite[children].all(1) & ~finite[:-1]).any():
        finite[:-1] |= newly_finite
    return bool(finite.all())


def read_structure(
    words: tuple[str, ...], arrays: dict[str, Any], prefix: str = ""
) -> tuple[Structure, Floats]:
    """The inverse of `to_arrays`. Kernels check no bounds, so this checks every index."""
    require([arrays[prefix + name].dtype.kind == "i" for name in _FIELDS])
    superstructures, members, generators, links = (ints(arrays[prefix + name]) for name in _FIELDS)
    require(
        [pairs.ndim == 2 and pairs.shape[1] == 2 for pairs in (superstructures, members, links)]
    )
    require(generators.ndim == 1 and len(generators))
    structure = Structure(words, superstructures, members, generators, links)
    # Abstractions are numbered in order, with no gap.
    increments = np.diff(members[:, 0], prepend=structure.first_abstraction - 1)
    require(np.isin(increments, (0, 1)).all() and increments[:1].all())
    for symbols in (superstructures, members, generators):
        require((symbols >= 0) & (symbols < structure.num_symbols))
    for rules in (superstructures, members, generators, links):
        require(len(np.unique(rules, axis=0)) == len(rules))
    require(np.isin(links, np.append(generators, BOUNDARY)))
    require((links != BOUNDARY).any(1))
    require(_is_acyclic(superstructures, structure.first_superstructure))
    weights = arrays[prefix + "probs"].astype(np.float64, casting="safe")
    require(weights.shape == (structure.layout.size,))
    require((weights >= 0) & np.isfinite(weights))
    return structure, weights


def read_mixture(words: tuple[str, ...], arrays: dict[str, Any], prefix: str = "") -> Mixture:
    """`read_structure`, where the weights of each switch must sum to one."""
    structure, probs = read_structure(words, arrays, prefix)
    require(np.allclose(structure.switches(probs).probs, probs))
    return Mixture(structure, probs)
