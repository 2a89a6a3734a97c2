"""The formats of graph files. The command line reads this for its help, so it imports nothing."""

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
STREAMS = ("text", "jsonl", "smiles", "penman")  # written with many graphs to a file
DOCUMENTS = ("graphml", "svg")  # written with one
