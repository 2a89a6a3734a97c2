"""Structural EM finds what was planted."""

import re
from pathlib import Path

import numpy as np
import pytest

import lcparse
from lcparse.formats.grammars.notation import parse_grammar
from lcparse.learn.progress import Callback
from lcparse.learn.settings import Settings
from lcparse.models.chunks.forests import EncodedCorpus
from lcparse.models.chunks.search.structural_em import StructureSearch
from lcparse.run.backend import Threads

CORPORA = Path(__file__).parents[2] / "corpora"
AMINO = list("ACDEFGHIKLMNPQRSTVWY")


def planted(grammar, word, n):
    true = lcparse.train_chunks([word], grammar, iterations=0)
    return true, true.sample(n, seed=1)


def classes(model):
    structure = model.mixture.structure
    own = map(model.mixture.members, range(structure.first_abstraction, structure.num_symbols))
    return {"".join(sorted(map(model.names.label, members))) for members in own}


@pytest.fixture(scope="module")
def lines():
    return (CORPORA / "travel" / "train.txt").read_text().splitlines()


def test_recovers_planted_classes():
    true, corpus = planted(CORPORA / "chunks" / "planted.pcfg", "p a", 4000)
    model = lcparse.train_chunks(corpus[:3000])
    assert model.perplexity(corpus[3000:]) < 1.02 * true.perplexity(corpus[3000:])
    assert classes(model) == {"kpt", "aeio", "fsz", "mn", "123"}
    assert model.segment_all(corpus[3000:]) == true.segment_all(corpus[3000:])


def test_finds_recursion():
    grammar = parse_grammar("G -> A | 'x' 'y'\nA -> 'a' A 'b' | 'm'")
    true, corpus = planted(grammar, "m", 2000)
    model, deep = lcparse.train_chunks(corpus), list("a" * 30 + "m" + "b" * 30)
    assert model.log_prob(deep) == pytest.approx(true.log_prob(deep), rel=0.1)


def test_finds_a_gapped_motif():
    random, corpus = np.random.default_rng(0), []
    for _ in range(400):
        letters = random.choice(AMINO, 16)
        letters[[4, 7, 9]] = "C", random.choice(["D", "E"]), "H"
        corpus.append(list(letters))
    model = lcparse.train_chunks(corpus, level="generators")
    model.reading = model.reading._replace(symbols="residues")
    assert re.search(r"C-x-x-\[(DE|ED)\]-x-H", next(iter(model.show(3))).text)


def test_motifs_are_shown_before_single_residues(tmp_path):
    (path := tmp_path / "family.fasta").write_text(">one\nAAAAAAAACH\n")
    model = lcparse.train_chunks(path, parse_grammar("G -> 'A' | 'C' 'H'"))
    assert [one["pattern"] for one in next(iter(model.show(2))).record["outcomes"]] == ["C-H", "A"]


def test_dependent_generators_learn_an_order():
    random, corpus = np.random.default_rng(0), []
    for _ in range(300):
        walk = np.cumsum(random.choice([1, 2], 12)) % 9
        corpus.append([word for state in walk for word in (f"a{state}", f"b{state}")])
    grammar = parse_grammar("G -> " + " | ".join(f"'a{n}' 'b{n}'" for n in range(9)))
    # A search takes much of the order into its generators, and so leaves less to links.
    for options, share in (({"grammar": grammar}, 0.7), ({"penalty": 2}, 1)):
        plain, linked = (
            lcparse.train_chunks(corpus[:200], dependent=d, **options) for d in (False, True)
        )
        assert linked.dependent and not plain.dependent
        assert linked.perplexity(corpus[200:]) < share * plain.perplexity(corpus[200:])


def test_every_round_raises_the_objective(lines):
    sentences = [tuple(line.replace(" ", "")) for line in lines[:100]]
    words = tuple(sorted(set("".join(map("".join, sentences)))))
    search = StructureSearch(EncodedCorpus(words, sentences), 4.0, True, Settings(), Threads(1))
    objectives = [search.state.candidates[-1].objective for _ in search.steps()]
    assert len(objectives) > 10 and (np.diff(objectives) > 0).all()


def test_finds_words_whatever_the_threads(lines):
    one, two = (lcparse.train_chunks(lines, characters=True, threads=n) for n in (1, 2))
    assert one.training.log_likelihood == two.training.log_likelihood
    assert one.level == "words"
    gold = CORPORA / "travel" / "train.txt"
    assert one.evaluate(gold).f1 > max(55, one.evaluate(gold, generators=True).f1)
    assert np.isfinite(one.log_prob("i want a 切符"))
    assert "".join(map("".join, one.segment("i want a 切符"))) == "iwanta切符"


def test_fit_learns_new_probabilities_for_the_same_rules(lines, tmp_path):
    model = lcparse.train_chunks(lines[:150], characters=True)
    refitted = model.fit(lines[150:200], iterations=3)
    assert refitted.mixture.structure is model.mixture.structure and refitted.level == model.level
    before, after = (one.score(lines[150:200]).log_probs.sum() for one in (model, refitted))
    assert refitted.training.log_likelihood[::3] == pytest.approx([before, after])
    refitted.save(tmp_path / "model")
    assert lcparse.load(tmp_path / "model").segment(lines[0]) == model.segment(lines[0])


def test_an_interrupt_keeps_the_model_so_far(lines):
    class Impatient(Callback):
        def stepped(self, step):
            if step.number == 3:
                raise KeyboardInterrupt

    model = lcparse.train_chunks(lines, characters=True, callback=Impatient())
    assert model.training.interrupted
    assert model.score(lines).log_probs.sum() == pytest.approx(model.training.log_likelihood[-1])


@pytest.mark.parametrize("level", [None, "words", "phrases"])
@pytest.mark.parametrize("corpus", [["a"], ["ab"], ["a", "b"], ["a" * 300], ["abc" * 40] * 5])
def test_degenerate_corpora(corpus, level):
    model = lcparse.train_chunks(corpus, characters=True, dependent=True, level=level)
    assert "".join(map("".join, model.segment(corpus[0]))) == corpus[0]
    assert np.isfinite(model.log_prob("za"))


def test_a_small_corpus_is_not_split_into_letters(shared, tmp_path):
    lines = (shared / "data" / "brent" / "br-phono.txt").read_text().splitlines()
    (path := tmp_path / "few.txt").write_text("\n".join(lines[:200]))
    model = lcparse.train_chunks(path, characters=True)
    assert model.evaluate(path).f1 > max(40, model.evaluate(path, generators=True).f1)


def test_phrases_of_tags(shared, tmp_path):
    sentences = (shared / "data" / "conll2000" / "train.txt").read_text().split("\n\n")
    (path := tmp_path / "few.txt").write_text("\n\n".join(sentences[:300]))
    model = lcparse.train_chunks(path, column=2)
    assert model.level == "phrases" and model.evaluate(path).f1 > 69


def test_brent(shared):
    path = shared / "data" / "brent" / "br-phono.txt"
    assert lcparse.train_chunks(path, characters=True).evaluate(path).f1 > 78
