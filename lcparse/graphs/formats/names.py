"""The formats of graph files. The command line reads this for its help, so it stays light."""

from typing import Literal, TypeAlias

InputFormat: TypeAlias = Literal[
    "text",
    "graphml",
    "gml",
    "gexf",
    "pajek",
    "json",
    "jsonl",
    "edgelist",
    "arclist",
    "adjlist",
    "graph6",
    "smiles",
    "penman",
]
OutputFormat: TypeAlias = Literal["text", "jsonl", "smiles", "penman", "graphml", "svg"]

# Each format that is read, with the endings of its files. Any other ending means the first.
SUFFIXES = {
    "text": (".graphs",),
    "graphml": (".graphml", ".xml"),
    "gml": (".gml",),
    "gexf": (".gexf",),
    "pajek": (".net",),
    "json": (".json",),
    "jsonl": (".jsonl",),
    "edgelist": (".edgelist", ".edges"),
    "arclist": (".arclist", ".arcs"),
    "adjlist": (".adjlist",),
    "graph6": (".g6", ".s6"),
    "smiles": (".smi", ".smiles"),
    "penman": (".amr", ".penman"),
}
DOCUMENTS = ("graphml", "svg")  # the output formats that take a file for each graph
