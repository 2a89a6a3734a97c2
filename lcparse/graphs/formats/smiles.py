"""Molecules, through RDKit: heavy atoms, and the bonds of RDKit's canonical Kekulé form.

An atom's label is its element and its charge, like `N+`. Stereochemistry and isotopes are dropped,
and hydrogens are implied by valence.
"""

import csv
import re
from collections.abc import Iterator
from typing import Any

from lcparse.errors import InputError
from lcparse.extras import require
from lcparse.formats.text import excerpt
from lcparse.graphs.graph import Edge, Graph

_BONDS = {"SINGLE": "-", "DOUBLE": "=", "TRIPLE": "#"}  # any other keeps RDKit's name
_NAMES = {label: name for name, label in _BONDS.items()}
_ATOM = re.compile(r"([A-Z][a-z]?|\*)(\+*|-*)")
_HEADING = re.compile(r"(?i)(?:\w+[_ ])?smiles")
_GAP = re.compile(r"[\s,;]")
_ADVICE = "a valid SMILES goes first on its line, or under a heading 'smiles'"
_LONGEST = 5000  # characters; RDKit's time grows faster than the molecule


def _chem() -> Any:
    return require("rdkit.Chem", "smiles")


def _column(content: str, source: str | None) -> Iterator[tuple[int, str]]:
    """Each SMILES with its line. The first row shows what parts the fields."""
    numbered = enumerate(content.split("\n"), 1)
    kept = {line: text.strip(" ") for line, text in numbered if text.strip()[:1] not in ("", "#")}
    lines, texts, place = list(kept), [f"{text}\n" for text in kept.values()], 0
    mark = next((mark for mark in "\t,;" if texts and mark in texts[0]), " ")
    rows, start = csv.reader(texts, delimiter=mark, skipinitialspace=True, strict=True), 0
    try:
        for row in rows:
            if start == 0 and (headed := list(filter(_HEADING.fullmatch, row))):
                place = row.index(headed[0])
            else:
                yield lines[start], _GAP.split(row[place])[0] if place < len(row) else ""
            start = rows.line_num
    except csv.Error as error:
        raise InputError(f"check the quotes in this row ({error})", source, lines[start]) from None


def parse_smiles(content: str, source: str | None = None) -> Iterator[Graph]:
    """The first field of each line, or that under a heading `smiles`.

    A molecule that RDKit refuses is a graph with a `fault`.
    """
    chem = _chem()
    bonds = {kind: _BONDS.get(name, name) for name, kind in chem.BondType.names.items()}
    for line, text in _column(content, source):
        if len(text) > _LONGEST:
            yield Graph(
                0, (), 0, False, source, line, f"a SMILES has at most {_LONGEST:,} characters"
            )
            continue
        with chem.rdBase.BlockLogs():
            molecule = chem.MolFromSmiles(text) if text and text.isascii() else None
        if molecule is None:
            cause = f"RDKit cannot read {excerpt(text)}; {_ADVICE}"
            yield Graph(0, (), 0, False, source, line, cause)
            continue
        chem.RemoveStereochemistry(molecule)
        chem.Kekulize(molecule, clearAromaticFlags=True, canonical=True)
        edges, size = [], molecule.GetNumAtoms()
        for node, atom in enumerate(map(molecule.GetAtomWithIdx, range(size))):
            charge = atom.GetFormalCharge()
            edges.append(Edge(atom.GetSymbol() + "+" * charge + "-" * -charge, (node,)))
        for bond in map(molecule.GetBondWithIdx, range(molecule.GetNumBonds())):
            ends = bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()
            edges.append(Edge(bonds[bond.GetBondType()], ends))
        yield Graph(size, tuple(edges), 0, False, source, line)


def format_smiles(graph: Graph) -> str | None:
    """The canonical SMILES, or None if the graph is no molecule that RDKit accepts."""
    chem = _chem()
    molecule = chem.RWMol()
    try:
        with chem.rdBase.BlockLogs():
            for (label,) in graph.node_labels():
                if not (found := _ATOM.fullmatch(label)):
                    return None
                atom = chem.Atom(0 if found[1] == "*" else found[1])
                atom.SetFormalCharge(found[2].count("+") - found[2].count("-"))
                molecule.AddAtom(atom)
            for label, nodes in graph.edges:
                if len(nodes) != 1:
                    one, two = nodes
                    molecule.AddBond(one, two, chem.BondType.names[_NAMES.get(label, label)])
            chem.SanitizeMol(molecule)
    except (ValueError, KeyError, RuntimeError):
        return None
    return str(chem.MolToSmiles(molecule)) or None
