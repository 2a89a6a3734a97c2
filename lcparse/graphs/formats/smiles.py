"""Molecules, through RDKit: heavy atoms, and the bonds of RDKit's canonical Kekulé form.

An atom's label is its element and its charge, like `N+`. Its hydrogens follow from valence. Where
they do not, as in a radical, the label gives their number: `[CH3]` is `CH3`, and `[Na]` is `NaH0`.
Stereochemistry, isotopes and atom maps are dropped.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

from lcparse.errors import InputError
from lcparse.extras import require
from lcparse.formats.text import excerpt, require_decoded
from lcparse.graphs.formats.delimited import Row, delimiter_of, split_rows
from lcparse.graphs.formats.records import ReadOptions, content_lines
from lcparse.graphs.graph import Graph
from lcparse.graphs.hypergraph import Edge

MAX_SMILES = 5000  # characters; RDKit's time grows faster than the molecule

_BOND_LABELS = {"SINGLE": "-", "DOUBLE": "=", "TRIPLE": "#"}  # any other keeps RDKit's name
_BOND_NAMES = {label: name for name, label in _BOND_LABELS.items()}
_ATOM_LABEL = re.compile(r"(?P<element>[A-Z][a-z]?|\*)(?:H(?P<hydrogens>\d))?(?P<charge>\+*|-*)")
_SMILES_HEADING = re.compile(r"(?i)[\w .-]*smiles\D*")
_COUNT_HEADING = re.compile(r"(?i)counts?|freq(?:uency)?")
_SEPARATOR = re.compile(r"[\s,;]")
_ANNOTATED = re.compile(r"\[[0-9H]|:[0-9]+\]")  # an isotope, a hydrogen atom or an atom map
_ADVICE = "a valid SMILES goes first on its line, or under a heading 'smiles'"


def _chem() -> Any:
    return require("rdkit.Chem", "smiles")


def read_smiles(content: str, options: ReadOptions) -> Iterator[Graph]:
    """The first field of each line, or the field under a heading such as `smiles`."""
    _chem()  # a missing library is no broken record
    lines = list(content_lines(content))
    rows = list(split_rows(lines, delimiter_of(lines[0][1]))) if lines else []
    columns = _headed_columns(rows[0], options) if rows else None
    for row in rows[bool(columns) :]:
        if row.fault:
            yield options.placeholder(row.fault, row.line)
        else:
            fields = [row.fields[i] for i in columns or (0, 1) if i < len(row.fields)]
            fields = fields if fields[:1] != [""] else []  # an empty cell is not passed over
            yield from options.read([(row.line, " ".join(fields))], _parse_record)


def _headed_columns(row: Row, options: ReadOptions) -> list[int] | None:
    """The columns to read, the count first if there is one. None if the row is no heading."""
    headed = [i for i, name in enumerate(row.fields) if _SMILES_HEADING.fullmatch(name)]
    if not headed:
        return None
    column = min(headed, key=lambda i: row.fields[i].lower() != "smiles")
    if not options.counts:
        return [column]
    counted = [i for i, name in enumerate(row.fields) if _COUNT_HEADING.fullmatch(name)]
    if not counted:
        raise InputError(
            "with --counts, a column needs the heading 'count'", options.source, row.line
        )
    return [counted[0], column]


def _parse_record(record: str) -> list[Graph]:
    """The molecule that a record starts with. What follows is its name."""
    text = _SEPARATOR.split(record.lstrip(), 1)[0]
    if len(text) > MAX_SMILES:
        return [Graph(0, (), unread=f"a SMILES has at most {MAX_SMILES:,} characters")]
    require_decoded(text, None)
    chem = _chem()
    with chem.rdBase.BlockLogs():
        molecule = chem.MolFromSmiles(text) if text and text.isascii() else None
        if molecule is None:
            raise InputError(f"RDKit cannot read {excerpt(text)}; {_ADVICE}")
        chem.RemoveStereochemistry(molecule)
        if _ANNOTATED.search(text):
            # Annotations change the atoms' canonical ranks, and so the Kekulé form.
            plain = _unannotated(molecule)
            verbatim, skeleton = _skeleton(molecule), _skeleton(plain)
        else:
            plain = molecule
            verbatim = skeleton = _skeleton(molecule)
        graph = _with_hydrogen_counts(skeleton, plain) if "[" in text else skeleton
    return [graph if graph == verbatim else replace(graph, verbatim=verbatim)]


def _unannotated(molecule: Any) -> Any:
    """A copy without isotopes and atom maps, nor the hydrogen atoms that they kept explicit."""
    copy = _chem().Mol(molecule)
    for atom in copy.GetAtoms():
        atom.SetIsotope(0)
        atom.SetAtomMapNum(0)
    return _chem().RemoveHs(copy)


@cache
def _bond_labels() -> dict[Any, str]:
    return {kind: _BOND_LABELS.get(name, name) for name, kind in _chem().BondType.names.items()}


def _skeleton(molecule: Any) -> Graph:
    """Kekulise a molecule in place, and give its graph. Edge `i` is the label of atom `i`."""
    _chem().Kekulize(molecule, clearAromaticFlags=True, canonical=True)
    edges, size, bond_labels = [], molecule.GetNumAtoms(), _bond_labels()
    for node, atom in enumerate(map(molecule.GetAtomWithIdx, range(size))):
        charge = atom.GetFormalCharge()
        edges.append(Edge(atom.GetSymbol() + "+" * charge + "-" * -charge, (node,)))
    for bond in map(molecule.GetBondWithIdx, range(molecule.GetNumBonds())):
        ends = bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()
        edges.append(Edge(bond_labels[bond.GetBondType()], ends))
    return Graph(size, tuple(edges), 0, False)


def _with_hydrogen_counts(skeleton: Graph, molecule: Any) -> Graph:
    """Add its hydrogens to the label of each atom for which RDKit would infer another number."""
    edges = None
    for node, atom in enumerate(map(molecule.GetAtomWithIdx, range(skeleton.size))):
        if atom.GetNoImplicit():  # only an atom in brackets states its hydrogens
            stated = atom.GetTotalNumHs()
            atom.SetNoImplicit(False)
            atom.SetNumExplicitHs(0)
            atom.SetNumRadicalElectrons(0)
            atom.UpdatePropertyCache(strict=False)
            if atom.GetTotalNumHs() != stated:
                edges, element = edges or list(skeleton.edges), atom.GetSymbol()
                charge = edges[node].label.removeprefix(element)
                edges[node] = Edge(f"{element}H{stated}{charge}", (node,))
    return replace(skeleton, edges=tuple(edges)) if edges else skeleton


def format_smiles(graph: Graph) -> str | None:
    """The canonical SMILES, or None if the graph is no molecule that RDKit accepts."""
    chem = _chem()
    molecule = chem.RWMol()
    try:
        with chem.rdBase.BlockLogs():
            for (label,) in graph.node_labels():
                if not (parts := _ATOM_LABEL.fullmatch(label)):
                    return None
                atom = chem.Atom(0 if parts["element"] == "*" else parts["element"])
                atom.SetFormalCharge(parts["charge"].count("+") - parts["charge"].count("-"))
                if parts["hydrogens"]:
                    atom.SetNoImplicit(True)
                    atom.SetNumExplicitHs(int(parts["hydrogens"]))
                molecule.AddAtom(atom)
            for label, nodes in graph.edges:
                if len(nodes) != 1:
                    one, two = nodes
                    molecule.AddBond(one, two, chem.BondType.names[_BOND_NAMES.get(label, label)])
            chem.SanitizeMol(molecule)
    except (ValueError, KeyError, RuntimeError):
        return None
    return str(chem.MolToSmiles(molecule)) or None
