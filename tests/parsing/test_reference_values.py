"""Values that PRISM, io, disco-dop and NLTK give on public data."""

import pytest
from pytest import approx

import lcparse
from lcparse.formats.corpus import read_corpus

# After 0, 1, 2 and 5 steps of maximum likelihood from uniform switches.
LOG_LIKELIHOODS = {
    ("plcg", "keyaki860/train.txt", 100):
        [-3081.542826675, -1351.160739569, -1228.801314472, -1102.249706893],
    ("plcg", "keyaki860/train.txt", 1000):
        [-30317.573961114, -15616.225238105, -14800.048886393, -14036.165464514],
    ("plcg", "keyaki860/train.txt", None):
        [-327185.249511910, -172200.634314382, -164333.861836145, -157196.737409408],
    ("pcfg", "keyaki860/train.txt", None):
        [-281765.897928179, -173077.829299064, -165054.101757326, -160538.044957322],
    ("pcfg", "wsj-tags/sents.txt", 100):
        [-7184.252541281, -4814.382285549, -4579.247523402, -4376.773393377],
}  # fmt: skip


@pytest.fixture(scope="module")
def data(shared):
    def read(name, first=None):
        path = shared / "data" / name
        return path.parent / "grammar.cfg", read_corpus(path).sentences[:first]

    return read


@pytest.mark.parametrize(("family", "name", "first"), LOG_LIKELIHOODS)
def test_log_likelihoods(data, family, name, first):
    model = lcparse.train(*data(name, first), family, method="em", prior=0, iterations=5)
    found = [model.training.log_likelihood[step] for step in (0, 1, 2, 5)]
    assert found == approx(LOG_LIKELIHOODS[family, name, first], rel=1e-9)


def test_the_uniform_plcgs_parses(data):
    grammar, sentences = data("keyaki860/train.txt", 3)
    parses = list(lcparse.train(grammar, sentences, iterations=0).engine.decoder.best(sentences))
    best = [-30.905714000736, -74.053275268648, -25.398769663285]
    summed = [-29.123657511932, -70.964776623933, -23.204054996645]
    assert [parse.log_prob for parse in parses] == approx(best, rel=1e-9)
    assert [parse.sentence_log_prob for parse in parses] == approx(summed, rel=1e-9)


@pytest.mark.parametrize(
    ("name", "lines", "expected"),
    [
        ("keyaki860/test.txt", slice(None), -27555.445558033),
        ("wsj-tags/sents.txt", slice(1000), -75730.295362308),
        ("wsj-tags/sents.txt", slice(360, 361), -60.811557309),
    ],
)
def test_the_uniform_pcfgs_best_trees(data, name, lines, expected):
    grammar, sentences = data(name)
    parses = lcparse.load(grammar).engine.decoder.best(sentences[lines], summed=False)
    assert sum(parse.log_prob for parse in parses) == approx(expected, rel=1e-9)


def test_atis_parse_counts(shared):
    model = lcparse.load(shared / "data/atis/atis.cfg")
    lines = (shared / "data/atis/atis_sentences.txt").read_text("latin-1").splitlines()
    cases = [line.split(":", 1) for line in lines if line[:1].isdigit()]
    assert len(cases) == 98
    assert [model.count(sentence) for _, sentence in cases] == [int(n) for n, _ in cases]


def test_defaults_give_a_good_model(data, kind):
    model, (_, test) = lcparse.train(*data("keyaki860/train.txt"), kind), data("keyaki860/test.txt")
    assert not model.score(test).failures
    assert model.perplexity(test) <= {"plcg": 3.80, "pcfg": 3.94}[kind]
