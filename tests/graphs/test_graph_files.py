"""Files as other programs and people write them, wrong files, and damaged ones."""

import random
from contextlib import suppress
from pathlib import Path

import pytest

import lcparse
from lcparse import InputError, graphs
from lcparse.formats.model_file import Stored, encode

SAMPLES = Path(__file__).resolve().parents[2] / "corpora" / "graphs"
PATH = "(1, 2) (2, 3)"
VERTICES = '*Vertices 3\n1 "a"\n2 "b"\n3 "c"\n'
NODES = '<node id="1"/><node id="2"/>'
EDGE = '<edge id="0" source="1" target="2"/>'
GOOD = [
    ("g.edges", "Source,Target\na,b\nb,c\n", PATH),
    ("g.arcs", "src dst\na b\nb c\n", PATH),
    ("g.edges", '% sym\n"a";"b"\nb\tc # last\n', PATH),
    ("g.arcs", "a b {'label': 'x'}\nb c <b>\n", "'x'(1, 2) '<b>'(2, 3)"),
    ("g.adjlist", "a: b\nb: a, c\nc: b\n", PATH),
    ("g.adjlist", "a b b\nb\n", "(1, 2) (1, 2)"),
    ("g.net", f"% made by hand\n{VERTICES}*Arcs\n*Edges\n1 2\n2 3\n", PATH),
    (
        "g.gml",
        "graph [ node [id 1] node [id 2]" + " edge [source 1 target 2]" * 2 + "]",
        "(1, 2) (1, 2)",
    ),
    ("g.graphml", f"<graphml><graph>{NODES}{EDGE}</graph></graphml>", "(1, 2)"),
    (
        "g.gexf",
        f'<gexf xmlns="http://www.gexf.net/1.3"><graph><nodes>{NODES}</nodes><edges>{EDGE}</edges></graph></gexf>',
        "(1, 2)",
    ),
    ("g.json", '{"nodes": [{"id": 0}, {"id": 1, "hyperedge": true}], "links": []}', "(1)"),
    ("g.smi", 'id,SMILES\n7,"CO"\n', "'C'(1) 'O'(2) '-'(1, 2)"),
    ("g.smi", "CO methanol, dry\n", "'C'(1) 'O'(2) '-'(1, 2)"),
    ("g.amr", "(b / boy)\n# the end\n", "(1): 'boy'(1)"),
    ("g.graphs", """(x): '"'(x) '=1+1'(x, y) # odd""", """(1): '"'(1) '=1+1'(1, 2)"""),
]


def read(folder, name, text, **options):
    (folder / name).write_text(text, "utf-8")
    return graphs.read_graphs(folder / name, **options)


@pytest.mark.parametrize(("name", "text", "expected"), GOOD)
def test_a_file_gives_its_graph(tmp_path, name, text, expected):
    assert list(map(str, read(tmp_path, name, text))) == [expected]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.edges", "a b\nc\n", "line 2: expected two nodes"),
        ("g.adjlist", "source,target\na,b\n", "line 1: this is the heading of an edge list"),
        ("g.txt", "CC(=O)O", "line 1: .* --format, such as smiles"),
        ("g.amr", "(b / boy :mod)", "line 1: the role :mod has no value"),
        ("g.net", "some words", r"expected \*Vertices"),
        ("g.net", f"{VERTICES}*Arcs\n1 2\n*Edges\n2 3\n", r"one of \*Arcs"),
        ("g.net", VERTICES.replace("b", "a"), "a name of its own"),
        ("g.xml", "<html/>", "no <graph>"),
        ("g.json", '{"name": 1}', "an object with 'nodes'"),
        ("g.json", '{"nodes": [{"id": "a"}], "links": [{"source": 0, "target": 0}]}', "name those"),
        pytest.param(
            "g.g6", "~?G?" + "~" * 21_803, "line 1: this graph is past the limit", id="K512"
        ),
        ("g.s6", ":~~~~~~~~", "line 1: this graph is past the limit"),
        ("g.amr", "(a / x)\n\n(b / boy) :mod (c / y))", "line 3: .* matching brackets"),
        ("g.amr", "(b / boy\n :mod (c / y)\n", "line 2: this is not PENMAN"),
        ("g.smi", 'C\n"CO\nCN\n', "line 2: check the quotes"),
        ("g.hrg", "S -> 'a'(x)", "line 1: expected graphs"),
        ("g.model", "PK\x03\x04", "expected graphs"),
    ],
)
def test_a_wrong_file_is_refused(tmp_path, name, text, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(tmp_path, name, text)


def test_no_option_or_folder_is_passed_over(tmp_path):
    with pytest.raises(InputError, match="no file here"):
        graphs.read_graphs(tmp_path)
    with pytest.raises(InputError, match="no edge has the attribute 'kind'"):
        read(tmp_path, "g.edges", "a b", edge_label="kind")
    with pytest.raises(InputError, match="not with text"):
        read(tmp_path, "g.graphs", PATH, node_label="kind")


@pytest.mark.parametrize(("form", "label"), [("penman", "a b"), ("penman", '"'), ("graphml", "\1")])
def test_a_label_that_a_format_cannot_hold_gives_no_text(form, label):
    assert graphs.format_graph(graphs.as_graph(f"(x): '{label}'(x)"), form) is None


def test_models_for_strings_and_for_graphs_are_told_apart(tmp_path, travel):
    lcparse.load(travel / "grammar.cfg").save(tmp_path / "strings")
    graphs.load(SAMPLES / "cliques.nlc").save(tmp_path / "graphs")
    for wrong in (tmp_path / "strings", travel / "grammar.cfg"):
        with pytest.raises(InputError, match="expected a graph"):
            graphs.load(wrong)
    assert str(lcparse.load(tmp_path / "graphs")) == str(graphs.load(SAMPLES / "cliques.nlc"))


def test_a_cut_or_altered_model_is_refused(tmp_path):
    whole = encode(graphs.load(SAMPLES / "cliques.nlc").stored())
    damaged = [whole[:size] for size in range(4, len(whole), 50)] + [whole.replace(b"0.6", b"0.5")]
    damaged += [encode(Stored("hrg", {"grammar": rules}, {})) for rules in (1, None, "S -> T")]
    for data in damaged:
        (tmp_path / "m").write_bytes(data)
        with pytest.raises(InputError, match="m: this is not a whole"):
            graphs.load(tmp_path / "m")


def mutations(text, count):
    draw, marks = random.Random(0), [*"()'\",|:%[]#<\\ \n1x", "->", "''", ""]
    for _ in range(count):
        at = draw.randrange(len(text))
        yield text[:at] + draw.choice(marks) + text[at + draw.randrange(3) :]


@pytest.mark.parametrize(("name", "text"), [case[:2] for case in GOOD])
def test_a_damaged_file_is_refused_or_its_graphs_read_back(tmp_path, name, text):
    for changed in mutations(text, 40):
        found = []
        with suppress(InputError):
            found = read(tmp_path, name, changed)
        for graph in found:
            again = graphs.as_graph(str(graph))
            assert (again.size, len(again.edges)) == (graph.size, len(graph.edges))


@pytest.mark.parametrize("name", ["series-parallel.hrg", "anbncn.hrg", "two-colours.nlc"])
def test_a_damaged_grammar_is_refused_or_parses_its_samples(name):
    for changed in mutations(str(graphs.load(SAMPLES / name)), 100):
        with suppress(InputError):
            model = graphs.GraphModel.from_text(changed)
            assert not any(parse.reason for parse in model.parse_all(model.sample(3, max_size=9)))
