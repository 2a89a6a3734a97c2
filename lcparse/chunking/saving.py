"""What a model file holds of a mixture."""

from typing import Any

import numpy as np

from lcparse.arrays import ints
from lcparse.chunking.structure import EDGE, Mixture, Structure
from lcparse.formats.model_file import require

_TABLES = ("pairs", "members", "generators", "links")


def arrays_of(mixture: Mixture, prefix: str) -> dict[str, Any]:
    tables = {prefix + name: getattr(mixture.structure, name) for name in _TABLES}
    return tables | {prefix + "probs": mixture.probs}


def _ends(pairs: Any, first_pair: int) -> bool:
    """Whether no super-structure is made of itself through super-structures alone."""
    pairs = pairs - first_pair
    known = np.zeros(len(pairs) + 1, np.bool_)
    known[-1] = True
    pairs[(pairs < 0) | (pairs >= len(pairs))] = -1
    while (new := known[pairs].all(1) & ~known[:-1]).any():
        known[:-1] |= new
    return bool(known.all())


def mixture_of(words: tuple[str, ...], arrays: dict[str, Any], prefix: str) -> Mixture:
    """The inverse of `arrays_of`, with a check of everything that a kernel takes as an index."""
    pairs, members, generators, links = (ints(arrays[prefix + name]) for name in _TABLES)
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
    probs = np.ascontiguousarray(arrays[prefix + "probs"], np.float64)
    require(probs.shape == (structure.layout.size,))
    require((probs >= 0) & (probs <= 1))
    require(np.allclose(structure.switches(probs).probs, probs))
    return Mixture(structure, probs)
