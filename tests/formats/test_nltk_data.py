"""`nltk:NAME`, against a data folder that the tests write. The downloader is a stand-in."""

import zipfile
from types import SimpleNamespace

import nltk
import nltk.corpus
import pytest

import lcparse
from lcparse.errors import InputError
from lcparse.formats.treebanks.reading import read_treebank
from lcparse.formats.trees import format_tree

ALPINO = """<?xml version="1.0" encoding="ISO-8859-1"?>
<alpino><alpino_ds><node cat="top"><node cat="smain">
  <node begin="1" pos="verb" word="jagen"/><node begin="0" pos="noun" word="één"/>
  <node begin="0" index="1"/><node begin="3" pos="adv" word="nu"/>
</node><node begin="2" pos="punct" word="("/></node></alpino_ds></alpino>"""
CORPORA = {
    "treebank": (
        "combined/wsj_0001.mrg",
        "( (S (NP-SBJ (-NONE- *))\r\n  (VB Go)) )",
        "(S (VB Go))",
    ),
    "cess_esp": ("1.tbf", "(\n (S (sn.e *0*) (v ladró ladrar)))", "(S (v ladró))"),
    "cess_cat": ("1.tbf", "(\n (S (v bordà bordar)))", "(S (v bordà))"),
    "floresta": ("f.ptb", "#1 É (\n(STA+fcl (P+v-fin É)\n  (.))", "(STA+fcl (P+v-fin É) (. .))"),
    "sinica_treebank": ("parsed", "#1:1.[1] NP(Head:Nad:友情)#。(PERIOD)\n", "(NP (Nad 友情))"),
    "alpino": ("alpino.xml", ALPINO, r"(smain (noun één) (verb jagen) (punct \() (adv nu))"),
    "conll2000": ("train.txt", "Owls NNS B-NP\nhunt VB O\n", "(S (NP (NNS Owls)) (VB hunt))"),
}


def install(folder, kind, package, file, text):
    (folder / kind).mkdir(exist_ok=True)
    with zipfile.ZipFile(folder / kind / f"{package}.zip", "w") as archive:
        archive.writestr(f"{package}/", "")
        archive.writestr(f"{package}/{file}", text.encode("utf-8" if "友" in text else "latin-1"))


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch, caplog):
    """An empty data folder, and a downloader that has only the Penn Treebank sample."""

    class Downloader:
        download_dir = str(tmp_path)

        def info(self, package):
            if package == "all":
                return SimpleNamespace(name="Everything")
            if package != "treebank":
                raise OSError("no network")
            return SimpleNamespace(name="Sample", subdir="corpora", copyright="LDC", license="Fair")

        def download(self, package, **_):
            assert "copyright: LDC; license: Fair" in caplog.text
            install(tmp_path, "corpora", package, *CORPORA[package][:2])

    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    monkeypatch.setattr(nltk.downloader, "Downloader", Downloader)
    yield tmp_path
    for name in CORPORA:
        if unload := vars(getattr(nltk.corpus, name)).get("_unload"):
            unload()


@pytest.mark.parametrize("name", CORPORA)
def test_corpora_by_name_and_by_reader(data, name):
    file, text, expected = CORPORA[name]
    install(data, "corpora", name, file, text)
    sources = [f"nltk:{name}/{file.split('/')[-1]}"]
    sources += [f"nltk:{name}", getattr(nltk.corpus, name)] * (name != "conll2000")
    for source in sources:
        assert list(map(format_tree, read_treebank(source))) == [f"(TOP {expected})"]


def test_a_missing_corpus_is_downloaded_after_its_credit(caplog):
    assert len(read_treebank("nltk:treebank")) == len(read_treebank("nltk:treebank")) == 1
    assert caplog.text.count("Downloading Sample") == 1


def test_a_broken_tree_is_not_flattened(data):
    install(data, "corpora", "floresta", "f.ptb", "(S (N a))\n(S (N b)\n(S (N c))")
    with pytest.raises(InputError, match=r"nltk:floresta/f.ptb, line 2: .*--skip-broken"):
        read_treebank("nltk:floresta")
    assert len(read_treebank("nltk:floresta", skip_broken=True)) == 2


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("brown", "it has alpino, .*treebank"),
        ("dependency_treebank", "no corpus of phrase-structure trees"),
        ("alpino", "no network.*NLTK_DATA"),
        ("treebank/x*", "one is wsj_0001.mrg"),
    ],
)
def test_other_corpora_are_explained(name, message):
    with pytest.raises(InputError, match=message):
        read_treebank(f"nltk:{name}")


def test_grammars_by_name(data):
    install(data, "grammars", "toys", "a.cfg", "S -> 'a' | 'b'")
    install(data, "grammars", "bad", "a.cfg", "S -> 'a'\nS -> 'b")
    for name in ("nltk:toys/a.cfg", "nltk:grammars/toys/a.cfg"):
        assert lcparse.load(name).grammar().productions()[0].prob() == 0.5
    for name, message in [
        ("toys/b.cfg", "no such file"),
        ("a.cfg", "a package and a file"),
        ("bad/a.cfg", "^nltk:bad/a.cfg, line 2"),
        ("all/a.cfg", "not among NLTK's grammars"),
    ]:
        with pytest.raises(InputError, match=message):
            lcparse.load(f"nltk:{name}")
