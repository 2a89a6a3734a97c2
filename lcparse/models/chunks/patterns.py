"""Symbols as a person reads them: strings such as `[a|the] dog`, or motifs such as `C-x-[DE]-C`."""

from __future__ import annotations

from functools import cache
from itertools import groupby

import numpy as np

from lcparse.arrays import Floats
from lcparse.models.chunks.names import SymbolNames
from lcparse.models.chunks.structure import Mixture

# These affect only how patterns look. A choice is written out if at most `_MAX_LISTED`
# alternatives cover enough of its probability. Otherwise it is `x` in a motif, and named in text.
_MAX_LISTED = 4
_MOTIF_COVERAGE = 0.8
_TEXT_COVERAGE = 0.99
_MAX_DEPTH = 4  # of abstractions within abstractions
_MAX_WILDCARDS = 3  # a longer run of `x` is written `x(n)`, as in PROSITE
_SEPARATORS = {"tokens": " ", "characters": "", "residues": "-"}


def _main_alternatives(probs: dict[int, float], coverage: float) -> list[int]:
    """The fewest keys whose probabilities reach the coverage, or none if that takes too many."""
    likeliest = sorted(probs, key=lambda key: -probs[key])[:_MAX_LISTED]
    enough = np.cumsum([probs[key] for key in likeliest]) >= coverage
    return likeliest[: enough.argmax() + 1] if enough.any() else []


class PatternWriter:
    """Writes the symbols of a mixture, whose words are tokens, characters or residues."""

    def __init__(self, mixture: Mixture, names: SymbolNames, symbols: str) -> None:
        self.mixture, self.names, self.structure = mixture, names, mixture.structure
        self.is_protein, self._separator = symbols == "residues", _SEPARATORS[symbols]
        self._profiles = cache(self._compute_profiles)

    def expansion(self, symbol: int) -> list[int]:
        """The atomics and abstractions that are left when super-structures are rewritten."""
        structure, expansion, stack = self.structure, [], [symbol]
        while stack:
            symbol = stack.pop()
            if structure.first_superstructure <= symbol < structure.first_abstraction:
                stack += reversed(structure.children(symbol))
            else:
                expansion.append(symbol)
        return expansion

    def pattern(self, symbol: int) -> str:
        return self._join([text for part in self.expansion(symbol) for text in self._texts(part)])

    def _join(self, texts: list[str]) -> str:
        joined = []
        for text, run in groupby(texts):
            length = len(list(run))
            is_gap = self.is_protein and text == "x" and length > _MAX_WILDCARDS
            joined += [f"x({length})"] if is_gap else [text] * length
        return self._separator.join(joined)

    def _texts(self, symbol: int) -> list[str]:
        """An atomic or an abstraction as text. In a motif it may take several positions."""
        if symbol < self.structure.first_superstructure:
            return [self.names.label(symbol)]
        if self.is_protein:
            profiles = self._profiles(symbol, _MAX_DEPTH)
            length_probs = {length: float(profile[0].sum()) for length, profile in profiles.items()}
            lengths = _main_alternatives(length_probs, _MOTIF_COVERAGE)
            motifs = [list(map(self._residues, profiles[length])) for length in lengths]
            if len(motifs) == 1:
                return motifs[0]
            if motifs:
                return [f"({'|'.join(map(self._join, motifs))})"]
        elif symbol not in self.names.given and (
            members := _main_alternatives(self.mixture.members(symbol), _TEXT_COVERAGE)
        ):
            return [f"[{'|'.join(map(self._member, members))}]"]
        return [f"<{self.names.label(symbol)}>"]

    def _member(self, symbol: int) -> str:
        """A member of an abstraction. Abstractions within it are only named."""
        num_atomics, label = self.structure.first_superstructure, self.names.label
        return self._separator.join(
            label(part) if part < num_atomics else f"<{label(part)}>"
            for part in self.expansion(symbol)
        )

    def _residues(self, weights: Floats) -> str:
        """One position of a motif: `C`, `[DE]` or `x`."""
        main = _main_alternatives(dict(enumerate(weights / weights.sum())), _MOTIF_COVERAGE)
        residues = "".join(map(self.names.label, main))
        return f"[{residues}]" if len(main) > 1 else residues or "x"

    def _compute_profiles(self, symbol: int, depth: int) -> dict[int, Floats]:
        """For each length of an atomic or abstraction, the weight of each word at each position.

        Each row sums to the probability of that length. Abstractions within the symbol are taken
        at their likeliest lengths, down to this `depth`.
        """
        if symbol < self.structure.first_superstructure:
            return {1: np.eye(1, self.structure.first_superstructure, symbol)}
        profiles: dict[int, Floats] = {}
        for member, prob in self.mixture.members(symbol).items() if depth else ():
            parts = [self._profiles(part, depth - 1).values() for part in self.expansion(member)]
            if prob and all(parts):
                profile = np.concatenate(
                    [max(part, key=lambda one: one[0].sum()) for part in parts]
                )
                weighted = prob * profile / profile.sum(1)[:, None]
                profiles[len(profile)] = profiles.get(len(profile), 0) + weighted
        return profiles
