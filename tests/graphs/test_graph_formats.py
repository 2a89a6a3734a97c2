import json
import random
import sys
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx
import pytest
from click.testing import CliRunner

from lcparse import InputError, graphs, program
from lcparse.cli import main
from lcparse.graphs import GraphModel

HRG = str(Path(__file__).resolve().parents[2] / "corpora" / "graphs" / "series-parallel.hrg")
ODD = "(x, y): 'a'(x) 'b'(x) '<&>'(x, y) (y, y) 'r'(z, x, y) 'flag'() (w)"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rules"),
        ("S(x) -> a(x)", "line 1: a has no rules"),
        ("S(x) -> 'a'(x)\n\nS(x) -> S(x, y)", "line 3: S has 2 nodes here"),
        ("S(x, y) -> S(x, x)", "must be distinct"),
        ("S -> 'a'(x) [0.5]", "sum to 0.5"),
        ("S -> 'a'(x) [0.5] | 'b'(x)", "no probability"),
        ("S -> 'a'(x", "cannot read"),
        ("S -> 'a'(x) : ('a', 'a')", "%nlc"),
        ("%nlc\nS -> 'a'(x) (x, y)", "line 2: each node"),
    ],
)
def test_a_bad_grammar_is_explained(text, message):
    with pytest.raises(InputError, match=message):
        GraphModel.from_text(text)


@pytest.mark.parametrize("form", ["text", "jsonl", "graphml"])
def test_a_graph_reads_back(tmp_path, form):
    model = GraphModel.from_text("S" + ODD.replace(":", " ->"))
    text = graphs.format_graph(graphs.as_graph(ODD), form)
    (tmp_path / "g").write_text(f"\ufeff\n{text}\n\n", "utf-8", newline="\r\n")
    (graph,) = graphs.read_graphs(tmp_path / "g", form)
    assert model.log_prob(graph) == 0


@pytest.mark.parametrize(
    ("suffix", "write"),
    [
        ("gml", nx.write_gml),
        ("gexf", nx.write_gexf),
        ("net", nx.write_pajek),
        ("edgelist", nx.write_edgelist),
        ("adjlist", nx.write_adjlist),
        ("g6", nx.write_graph6),
        ("s6", nx.write_sparse6),
    ],
)
def test_networkx_files_are_read(tmp_path, suffix, write):
    write(nx.lollipop_graph(3, 1), tmp_path / f"g.{suffix}")
    (graph,) = graphs.read_graphs(tmp_path)
    assert GraphModel.from_text("%undirected\nS -> (a,b) (b,c) (c,a) (a,d)").log_prob(graph) == 0


def test_a_picture_keeps_labels_as_text():
    picture = ElementTree.fromstring(graphs.format_graph(graphs.as_graph(ODD), "svg"))
    assert {"a", "b", "<&>", "r", "flag"} <= {element.text for element in picture}


def test_molecules(tmp_path):
    pytest.importorskip("rdkit")
    (tmp_path / "m.smi").write_text("c1ccccc1C(=O)[O-] first\n[O-]C(=O)c1ccccc1\n")
    one, two = graphs.read_graphs(tmp_path / "m.smi")
    assert graphs.format_graph(one, "smiles") == "O=C([O-])c1ccccc1"
    assert graphs.format_graph(graphs.as_graph("'F'(1) 'C'(2) '='(1, 2)"), "smiles") is None
    model = graphs.extract([one], "whole")
    assert model.log_prob(two) == pytest.approx(model.log_prob(one))


def test_penman(tmp_path):
    pytest.importorskip("penman")
    (tmp_path / "a.txt").write_text("# ::id 1\n(b / boy\n :ARG0-of (g / go-02 :polarity -))\n")
    (graph,) = graphs.read_graphs(tmp_path / "a.txt")
    assert graph.line == 2
    assert str(graph) == "(1): 'boy'(1) 'go-02'(2) 'ARG0'(2, 1) 'polarity'(2, 3) '=-'(3)"
    written = " ".join(graphs.format_graph(graph, "penman").split())
    assert written == "(n1 / boy :ARG0-of (n2 / go-02 :polarity -))"


@pytest.mark.parametrize(
    "text",
    [
        "(x): 'go'(x) 'polarity'(x, y) '=-'(y) 'mod'(y, z) 'little'(z)",
        "(x): '=3'(x)",
        "(x): 'a'(x) 'r'(x, y) '=n1'(y)",
        "(x): 'a'(x) 'ARG0-of'(x, y) 'b'(y)",
        "(x, y): 'r'(x, y)",
        "'a'(x)",
    ],
)
def test_penman_is_not_written_for_what_would_read_back_changed(text):
    pytest.importorskip("penman")
    assert graphs.format_graph(graphs.as_graph(text), "penman") is None


def same_edges(one, two):
    return sorted(map(str, one.values())) == sorted(map(str, two.values()))


def test_whatever_is_written_as_penman_reads_back_quietly(caplog):
    pytest.importorskip("penman")
    draw, written = random.Random(0).choice, 0
    labels = ["'a'", "'n2'", "", "'=-'", "'=n1'", "'b'"]
    roles = ["'r'", "'r'", "'r-of'", "'mod'", "'domain'", "'consist-of'", "'instance'", ""]
    for _ in range(600):
        parts = [f"{draw(labels)}({node})" for node in "xyz"]
        parts += [draw(roles) + ends for ends in ("(x, y)", draw(["(y, z)", "(z, x)"]))]
        parts += draw([[], parts[-1:], [f"{draw(roles)}({draw('xyz')}, {draw('xyz')})"]])
        if text := graphs.format_graph(
            graph := graphs.as_graph(f"(x): {' '.join(parts)}"), "penman"
        ):
            pair = map(graphs.to_networkx, (graph, graphs.as_graph(text, "penman")))
            assert nx.is_isomorphic(*pair, dict.__eq__, same_edges), text
            written += 1
    assert written > 50
    assert len(graphs.as_graph("(a / b :r (c / d) :r c)", "penman").edges) == 4
    assert not caplog.text


def test_a_smiles_is_passed_by_name():
    pytest.importorskip("rdkit")
    for text in ("CCO", "CC(=O)O", "[O-]C"):
        with pytest.raises(InputError, match=r"as_graph\(text, 'smiles'\)"):
            graphs.load(HRG).parse(text)
    assert str(graphs.as_graph("CO", "smiles")) == "'C'(1) 'O'(2) '-'(1, 2)"


def test_swapped_arguments_of_train_are_named():
    for arguments in ((["(1, 2)"], graphs.load(HRG)), (["(1, 2)"], HRG), ("g", graphs.load(HRG))):
        with pytest.raises(InputError, match="comes before"):
            graphs.train(*arguments)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("check rank.hrg", "`lcparse graph`"),
        ("parse plain.hrg", "`lcparse graph`"),
        ("parse cliques.nlc", "`lcparse graph`"),
        ("parse graphs.model", "`lcparse graph`"),
        ("show coin.model", "lcparse.program.load"),
        ("graph show coin.model", "lcparse.program.load"),
        ("graph parse m.smi graphs.model", "may be swapped"),
        ("graph parse m.smi rank.hrg", "may be swapped"),
        ("graph parse graphs.model", "--format, such as smiles"),
    ],
)
def test_a_wrong_file_points_to_its_command(tmp_path, monkeypatch, command, message):
    monkeypatch.chdir(tmp_path)
    Path("rank.hrg").write_text("S(x, y) -> (x, y)")
    Path("plain.hrg").write_text("S -> (x, y) (y, z) (z, x)")
    Path("cliques.nlc").write_text("%nlc\nS -> 'a'(x)")
    Path("m.smi").write_text("CCO")
    graphs.load(HRG).save("graphs.model")
    program.save("coin.model", program.Switch("coin", "ht"))
    result = CliRunner().invoke(main, command, "CC(=O)O", catch_exceptions=False)
    assert result.exit_code == 1
    assert message in result.stderr


def test_extract_names_its_style(tmp_path):
    words = ["graph", "extract", "--output", str(tmp_path / "m"), "--json"]
    for given, style in (("(1, 2)\n(1, 2)", "context"), ("(1, 2)", "split")):
        result = CliRunner().invoke(main, words, given)
        assert json.loads(result.stdout)["style"] == style
        assert f"in the style '{style}'" in result.stderr


def test_a_missing_extra_gives_its_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "rdkit.Chem", None)
    (tmp_path / "m.smi").write_text("C")
    with pytest.raises(InputError, match="pip install rdkit"):
        graphs.read_graphs(tmp_path / "m.smi")


def run(*words, given=None):
    result = CliRunner().invoke(main, ["graph", *words], given, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def test_the_commands_work_together(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("g.graphs").write_text(run("sample", HRG, "-n", "30", "--max-size", "8"))
    run("extract", "g.graphs", "--output", "m")
    trained = run("train", "--resume", "m", "--corpus", "g.graphs", "--output", "m", "--json")
    lines = run("parse", "m", "g.graphs", "--json", "--svg", "out").splitlines()
    total = sum(json.loads(line)["graph_log_prob"] for line in lines)
    assert total == pytest.approx(json.loads(trained)["log_likelihood"][-1])
    assert run("show", "m") == str(graphs.load("m"))
    run("draw", "g.graphs", "--folder", "drawn")
    assert len([*Path("out").iterdir()]) == len([*Path("drawn").iterdir()]) == 30
    assert run("parse", HRG, given="(1,2) (2,3)\n(1,2) (2,1)\n") == "(S:2 (S:1 ) (S:1 ))\n(())\n"


def test_a_picture_of_too_many_edges_is_refused():
    with pytest.raises(InputError, match="5,050 edges, and a picture holds 5,000"):
        graphs.format_graph(graphs.as_graph(nx.complete_graph(101)), "svg")
