"""What a model file holds of a structure and of its probabilities."""

from typing import Any

import numpy as np

from lcparse.arrays import Floats, ints
from lcparse.formats.model_file import require
from lcparse.models.chunks.structure import EDGE, TABLES, Mixture, Structure


def arrays_of(structure: Structure, masses: Floats, prefix: str) -> dict[str, Any]:
    tables = {prefix + name: getattr(structure, name) for name in TABLES}
    return tables | {prefix + "probs": masses}


def _ends(pairs: Any, first_pair: int) -> bool:
    """Whether no super-structure is made of itself through super-structures alone."""
    pairs = pairs - first_pair
    known = np.zeros(len(pairs) + 1, np.bool_)
    known[-1] = True
    pairs[(pairs < 0) | (pairs >= len(pairs))] = -1
    while (new := known[pairs].all(1) & ~known[:-1]).any():
        known[:-1] |= new
    return bool(known.all())


def structure_of(
    words: tuple[str, ...], arrays: dict[str, Any], prefix: str
) -> tuple[Structure, Floats]:
    """The inverse of `arrays_of`, with a check of everything that a kernel takes as an index."""
    require([arrays[prefix + name].dtype.kind == "i" for name in TABLES])
    pairs, members, generators, links = (ints(arrays[prefix + name]) for name in TABLES)
    require([table.ndim == 2 and table.shape[1] == 2 for table in (pairs, members, links)])
    require(generators.ndim == 1 and len(generators))
    structure = Structure(words, pairs, members, generators, links)
    steps = np.diff(members[:, 0], prepend=structure.first_class - 1)
    require(np.isin(steps, (0, 1)).all() and steps[:1].all())
    for table in (pairs, members, generators):
        require((table >= 0) & (table < structure.size))
    for table in (pairs, members, generators, links):
        require(len(np.unique(table, axis=0)) == len(table))
    require(np.isin(links, np.append(generators, EDGE)))
    require((links != EDGE).any(1))
    require(_ends(pairs, structure.first_pair))
    masses = arrays[prefix + "probs"].astype(np.float64, casting="safe")
    require(masses.shape == (structure.layout.size,))
    require((masses >= 0) & np.isfinite(masses))
    return structure, masses


def mixture_of(words: tuple[str, ...], arrays: dict[str, Any], prefix: str) -> Mixture:
    structure, probs = structure_of(words, arrays, prefix)
    require(np.allclose(structure.switches(probs).probs, probs))
    return Mixture(structure, probs)
