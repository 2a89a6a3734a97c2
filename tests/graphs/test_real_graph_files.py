"""The conventions of public graph files, broken lines, and counts."""

import json
import random
from pathlib import Path

import pytest
from click.testing import CliRunner

from lcparse import InputError, graphs
from lcparse.cli import main
from lcparse.formats.model_file import Stored, encode

HRG = str(Path(__file__).resolve().parents[2] / "corpora" / "graphs" / "series-parallel.hrg")
TRIANGLE = "(1, 2) (2, 3) (3, 1)"
GRAPHML = '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{}</graphml>'
PAIR = '<node id="a"/><node id="b"><data key="d">O</data></node><edge source="a" target="b"/>'


@pytest.fixture
def read(tmp_path):
    def read(name, text, **options):
        (tmp_path / name).write_text(text, "utf-8")
        return graphs.read_graphs(tmp_path / name, **options)

    return read


def same_graph(*given):
    """Extraction ignores the numbering of nodes."""
    return len({str(graphs.extract([graph], "whole")) for graph in given}) == 1


@pytest.mark.parametrize(
    "text",
    [
        "source,target\nNew York,Boston\nBoston,Albany\nAlbany,New York\n",
        "New\xa0York\tBoston\nBoston\tAlbany\nAlbany\tNew York\n",
        '"New York" Boston\nBoston Albany\nAlbany  "New York"\n',
        "New York; Boston;\nBoston ;Albany;\n;;\nAlbany;New York;\n",
        '"Lee, J.",C#\nC#,"a ""b"""\n"a ""b""","Lee, J."\n',
        '"Id","Target","Source","Note"\n1,b,a,"two\nlines"\n2,c,b,\n3,a,c,x\n',
        "Zoë,b {}\nb,c {'weight': 1, 'x': 2}\nc,Zoe\u0308 # the same name\n",
        "# FromNodeId\tToNodeId\n1\t2\n2 3\n3 \t1\n",
    ],
)
def test_an_edge_list_keeps_its_names_whole(read, text):
    assert [str(graph) for graph in read("g.arcs", text)] == [TRIANGLE]


def test_columns_that_become_labels_or_are_not_read_are_named(read, caplog):
    assert str(read("g.arcs", "Source,Target,Weight\na,b,5")[0]) == "'5'(1, 2)"
    assert "'Weight' gives the edges' labels" in caplog.text
    assert str(read("g.arcs", "Source,Target,Weight\na,b,5", edge_label="")[0]) == "(1, 2)"
    table = "Source,Target,Type,Relation\na,b,Directed,likes"
    assert str(read("g.arcs", table)[0]) == "(1, 2)"
    assert "no labels from 'Type', 'Relation'" in caplog.text
    assert str(read("g.arcs", table, edge_label="relation")[0]) == "'likes'(1, 2)"


def test_an_adjacency_list_keeps_its_names_whole(read):
    for text in ("New York: a, b\na: b\n", '"New York" a b\na b "New York"\n'):
        assert same_graph(*read("g.adjlist", text), *read("g.edges", "a b\nb c\nc a"))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.edges", "New York Boston\nBoston Albany\n", "line 1: 'Boston' is a label here"),
        ("g.edges", "Los Angeles,Boston\nNew York\n", "line 2: expected two nodes"),
        ("g.edges", "a,#b\n#b,c\n", "line 2: this may be a comment or a name"),
        (
            "g.graphml",
            GRAPHML.format('<graph><node id="a"><graph><node id="b"/></graph></node></graph>'),
            "nested",
        ),
        ("g.amr", "(c / chase-01 :ARG0 (d / dog) :ARG1 (d / duck))", "line 1: the variable 'd'"),
        ("g.smi", "12 CCO\n", "line 1: .*--counts"),
        ("g.graphs", "12 (1, 2)\n", "line 1: .*--counts"),
    ],
)
def test_an_ambiguous_file_is_refused(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read(name, text)


@pytest.mark.parametrize(("scope", "edge"), [("node", ""), ("all", "'C'")])
def test_graphml_defaults_apply(read, scope, edge):
    key = (
        f'<key id="d" for="{scope}" attr.name="label" attr.type="string"><default>C</default></key>'
    )
    (graph,) = read("g.graphml", GRAPHML.format(f"{key}<graph>{PAIR}</graph>"))
    assert str(graph) == f"'C'(1) 'O'(2) {edge}(1, 2)"


def test_isotopes_and_atom_maps_change_no_molecule(read):
    methanol = "CO\n[2H]C([2H])([2H])O\n[CH3:1][OH:2]\n"
    cresol = "Cc1ccccc1O\nCc1c[13cH]ccc1O\nCc1[cH:1]cccc1O\n"
    molecules = read("m.smi", f"CanonicalSMILES\n{methanol}{cresol}")
    assert same_graph(*molecules[:3])
    assert same_graph(*molecules[3:])


@pytest.mark.parametrize("text", ["Cc1ccccc1O", "Nc1cccc2ncc(F)cc12", "C[C@H](N)c1ccccc1C/C=N/[H]"])
def test_no_annotation_or_order_of_atoms_changes_the_kekule_form(text):
    chem, draw, written = pytest.importorskip("rdkit.Chem"), random.Random(0), [text]
    for _ in range(15):
        molecule = chem.AddHs(chem.MolFromSmiles(text))
        atoms = list(range(molecule.GetNumAtoms()))
        draw.shuffle(atoms)
        molecule.GetAtomWithIdx(atoms[0]).SetAtomMapNum(7)
        molecule.GetAtomWithIdx(atoms[1]).SetIsotope(2)
        written.append(chem.MolToSmiles(chem.RenumberAtoms(molecule, atoms), canonical=False))
    assert same_graph(*[graphs.as_graph(one, "smiles") for one in written])


@pytest.mark.parametrize(
    "text", ["[O][O]", "OO", "[Na]", "[NaH]", "[Na+]", "[CH3]", "[SH4]", "c1cc[nH]c1", "[H][H]"]
)
def test_a_radical_keeps_its_identity(text):
    assert graphs.format_graph(graphs.as_graph(text, "smiles"), "smiles") == text


@pytest.mark.parametrize(
    ("one", "two"), [("domain-of", "mod"), ("mod-of", "domain"), ("ARG0-of-of", "ARG0")]
)
def test_amr_roles_are_normalised(one, two):
    assert str(graphs.as_graph(f"(a / x :{one} (b / y))", "penman")).endswith(f"'{two}'(1, 2)")


def test_amr_records_need_no_blank_lines_and_survive_them(read):
    amrs = read("g.amr", "(a / x\n\n  :mod (b / y))\n(c / z)\n# ::id 3\n(d / w)\n")
    assert [(graph.line, graph.size) for graph in amrs] == [(1, 2), (4, 1), (6, 1)]


@pytest.mark.parametrize(
    ("form", "text"),
    [("smiles", "[2H]CO"), ("smiles", "[O][O]"), ("penman", "(a / x :domain-of (b / y))")],
)
def test_a_model_from_before_normalisation_parses_what_it_parsed(tmp_path, form, text):
    graph = graphs.as_graph(text, form)
    extracted = graphs.extract([graph.verbatim], "whole")
    assert extracted.parse(graph).reason
    (tmp_path / "m").write_bytes(encode(Stored("hrg", {"grammar": str(extracted)}, {})))
    graphs.train(tmp_path / "m", [graph], prior=0).save(tmp_path / "again")
    for name in ("m", "again"):
        assert graphs.load(tmp_path / name).log_prob(graph) > -5


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("g.graphs", "(1, 2)", "(1, 2"),
        ("g.smi", "CO", "C("),
        ("g.smi", "CO", '"CO'),
        ("g.amr", "(a / x)", "(a / x :mod)"),
        ("g.g6", "A_", "A"),
        ("g.jsonl", '{"nodes": [{"id": 0}], "edges": []}', "{"),
        ("g.edges", "a b", "c"),
        ("g.edges", "a,b", '"c,d'),
        ("g.adjlist", "a b", '"c d'),
    ],
)
def test_a_broken_line_is_an_error_unless_it_may_be_skipped(read, caplog, name, good, bad):
    with pytest.raises(InputError, match=f"{name}, line 2: .* --skip-broken"):
        read(name, f"{good}\n{bad}\n{good}\n")
    assert read(name, f"{good}\n{bad}\n{good}\n", skip_broken=True) == read(name, f"{good}\n{good}")
    assert caplog.text.count(f"{name}, line 2: ") == 1


def run(*words, given=None):
    result = CliRunner().invoke(main, ["graph", *map(str, words), "--json"], given)
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_skipped_line_keeps_its_record():
    records = run("parse", HRG, "--skip-broken", given="(1, 2)\n(1,\n(1, 2)")
    assert [record["reason"] is None for record in records] == [True, False, True]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.graphs", "%undirected\n12\t(1, 2)\n0 (1, 1)"),
        ("g.smi", "12 CO methanol"),
        ("g.smi", "smiles,count\nCO,12"),
        ("g.txt", "# ::id 1\n12 (a / x\n :mod (b / y))"),
        ("g.g6", "12 A_"),
        ("g.json", '{"graph": {"count": 12}, "nodes": [{"id": 0}, {"id": 1}], "edges": []}'),
    ],
)
def test_counts_are_read(read, name, text):
    assert [(graph.count, graph.size) for graph in read(name, text, counts=True)] == [(12, 2)]


@pytest.mark.parametrize("count", [-1, 1.5, "many", None])
def test_a_count_is_a_whole_number(read, count):
    with pytest.raises(InputError, match="whole number"):
        graphs.train(HRG, {"(1, 2)": count})
    with pytest.raises(InputError, match=r"line 1: .*whole number"):
        read("g.graphs", f"{count} (1, 2)", counts=True)


@pytest.mark.parametrize("style", [None, "whole", "split"])
def test_a_count_is_as_good_as_copies(style):
    counted = {
        "'a'(1) 'b'(2) (1, 2)": 40,
        "'a'(1) 'c'(2) (1, 2) (1, 2)": 2,
        "'d'(1)": 1,
        "'e'(1)": 0,
    }
    copies = [graph for graph, count in counted.items() for _ in range(count)]
    model = graphs.extract(counted, style)
    assert str(model) == str(graphs.extract(copies, style))
    one, two = (graphs.train(model, given, iterations=2) for given in (counted, copies))
    assert one.probs == pytest.approx(two.probs)
    assert (one.training.bic, one.training.skipped) == (pytest.approx(two.training.bic), 0)


def test_huge_counts_cost_nothing(tmp_path):
    (tmp_path / "g").write_text("5 (1, 2) (2, 1)\n3000000000 (1, 2)\n1000000000 (1, 2) (2, 3)\n")
    files = ["--corpus", tmp_path / "g", "--output", tmp_path / "m"]
    (record,) = run("train", "--grammar", HRG, *files, "--counts", "--prior", 0)
    assert record["skipped"] == 5
    assert graphs.load(tmp_path / "m").probs == pytest.approx([5 / 6, 1 / 6, 0])


@pytest.mark.parametrize("command", [["extract"], ["train", "--grammar", HRG, "--corpus"]])
def test_only_a_model_is_replaced_without_force(tmp_path, command):
    corpus, kept = tmp_path / "g", tmp_path / "test.graphs"
    corpus.write_text("(1, 2)")
    kept.write_text("(1, 2)")
    result = CliRunner().invoke(main, ["graph", *command, str(corpus), "--output", str(kept)])
    assert ("--force" in result.stderr, kept.read_text()) == (True, "(1, 2)")
    run(*command, corpus, "--output", kept, "--force")
    run(*command, corpus, "--output", kept)
    assert graphs.load(kept).parse("(1, 2)").reason is None
