"""What the chunker makes of equivalent text, unknown symbols, seeds and gold files."""

import math
import sys
from pathlib import Path
from unicodedata import normalize

import nltk
import numpy as np
import pytest

import lcparse
from lcparse.errors import InputError
from lcparse.formats.sequences.gold_chunks import read_gold
from lcparse.formats.sequences.reading import SequenceFormat, parse_sequences, split_symbols
from lcparse.formats.text import Text
from lcparse.grammar.spelling import CharacterSpelling

CAFES = ["café", "caféthé", "thé", "thécafé", "한글"] * 8


def decomposed(text):
    return normalize("NFD", text)


@pytest.fixture(scope="module")
def cafes():
    return lcparse.train_chunks(CAFES, characters=True)


@pytest.fixture(scope="module")
def morphs():
    grammar = nltk.CFG.fromstring("G -> 'w' 'a' 'l' 'k' | 'e' 'd' | 'j' 'u' 'm' | 'p' 'i' 'n' 'g'")
    return lcparse.train_chunks(["walked", "jumping"], grammar, characters=True)


def test_a_decomposed_letter_is_one_character():
    assert split_symbols("e\u0301 q\u0301", "characters") == ("e\u0301", "q", "\u0301")
    assert len(split_symbols(decomposed("한글"), "characters")) == 2


def test_equivalent_text_is_the_same_text(cafes):
    mixed = [decomposed(text) if i % 2 else text for i, text in enumerate(CAFES)]
    other = lcparse.train_chunks(mixed, characters=True)
    assert other.training.log_likelihood[-1] == pytest.approx(cafes.training.log_likelihood[-1])
    for text in ("thécafé", "한글", "thè"):
        assert cafes.log_prob(decomposed(text)) == cafes.log_prob(text)
        chunks = [list(map(decomposed, chunk)) for chunk in cafes.segment(text)]
        assert cafes.segment(decomposed(text)) == chunks


def test_a_model_with_separate_accents_reads_decomposed_text_as_it_was_trained():
    grammar = nltk.CFG.fromstring("G -> 'e' '\u0301' | 't'")
    model = lcparse.train_chunks([["t"]], grammar, characters=True, iterations=0)
    assert model.segment("te\u0301") == [["t"], ["e", "\u0301"]]
    assert model.log_prob("t\xe9") == model.log_prob("te\u0301") > -math.inf


def test_unknown_characters_share_the_probability_of_unk(cafes):
    words = set(cafes.mixture.structure.words)
    unknown = [c for c in map(chr, range(sys.maxunicode + 1)) if c not in words]
    assert np.exp(CharacterSpelling(words).log_probs(unknown)).sum() == pytest.approx(1)
    as_unk = lcparse.load(cafes.pcfg(sequences=True)).log_prob(["c", "<unk>"])
    assert cafes.log_prob("cz") == pytest.approx(
        as_unk + CharacterSpelling(words).log_probs("z")[0]
    )


def test_a_model_that_knows_less_does_not_win(travel):
    lines = (travel / "train.txt").read_text().splitlines()
    few, many = (lcparse.train_chunks(part) for part in (lines[:2], lines))
    assert few.perplexity(travel / "test.txt") > 10 * many.perplexity(travel / "test.txt")
    assert many.log_prob("book xqzztqq") < many.log_prob("book flighty") < many.log_prob("book a")


def test_the_messages_hold_the_spelling(cafes):
    found = cafes.analyse("zcaféy")
    assert found.log_prob == pytest.approx(cafes.log_prob("zcaféy"))
    for symbol, start, end, posterior, _ in found.spans():
        joint = found.log_alpha(symbol, start, end) + found.log_beta(symbol, start, end)
        assert math.exp(joint - found.log_prob) == pytest.approx(posterior)


def test_a_released_model_spells_unknown_symbols():
    model = lcparse.load_chunks(Path(__file__).parent.parent / "released" / "v1-chunks.npz")
    spelled = CharacterSpelling(model.mixture.structure.words).log_probs("zß").sum()
    assert model.log_prob("zß") == pytest.approx(-20.44628981471279 + spelled)


@pytest.mark.parametrize("characters", [False, True])
def test_generated_text_spells_its_unknown_symbols(characters):
    model = lcparse.train_chunks(["walk ed", "talk ing"], characters=characters, prior=3)
    words = [word for sequence in model.sample(100) for word in sequence]
    unknown = {word for word in words if not model.is_known(word)}
    assert len(unknown) > 10 and "<unk>" not in unknown
    assert all(split_symbols(word, model.symbols) == (word,) for word in unknown)
    assert model.sample(100) == model.sample(100)
    assert all(tree.leaves()[:2] == ["ß", "z"] for tree in model.generate(20, prefix="ß z"))


def test_a_corpus_may_have_its_own_unk():
    model = lcparse.train_chunks(["a <unk>"] * 2, prior=1)
    assert any("<unk>" in sequence for sequence in model.sample(50))
    whole = lcparse.load(model.pcfg(sequences=True))
    assert whole.log_prob(["<unk>"]) == pytest.approx(model.log_prob(["<unk>"]))


def test_sequences_get_independent_draws_from_one_seed():
    words = " | ".join(f"'w{i}'" for i in range(60))
    grammar = nltk.CFG.fromstring(f"G -> H | T\nH -> {words}\nT -> {words}")
    model = lcparse.train_chunks(["w0"], grammar, iterations=0)
    coins = [model.analyse(f"w{i}").samples()[0][0].label() for i in range(60)]
    assert 15 < coins.count("H") < 45


def gold_words(tmp_path, text, symbols="characters"):
    (path := tmp_path / "gold").write_text(text, "utf-8")
    sentences = read_gold(path, SequenceFormat(symbols)).sentences
    return [["".join(one.words[i:j]) for i, j in one.brackets] for one in sentences]


@pytest.mark.parametrize("symbols", ["characters", "tokens"])
@pytest.mark.parametrize("type_", ["", "-X"])
def test_bmes_tags(tmp_path, symbols, type_):
    rows = ["a\tS", "", "w\tB", "a\tM", "l\tM", "k\tE", "e\tB", "d\tE", "#\tS"]
    text = "\n".join(row and row + type_ for row in rows)
    assert gold_words(tmp_path, text, symbols) == [["a"], ["walk", "ed", "#"]]


def test_morfessors_gold(tmp_path, morphs):
    text = "# note\nwalked\twalk:walk_V ed:+PAST ~:+X\njumping jump ing, jum ping\n"
    assert gold_words(tmp_path, text) == [["walk", "ed"], ["jump", "ing"], ["jum", "ping"]]
    scores = morphs.evaluate(tmp_path / "gold")
    assert (scores.f1, scores.gold, scores.sentences) == (100, 4, 2)
    with pytest.raises(InputError, match="line 4: the morphs"):
        gold_words(tmp_path, text + "ran run ed\n")
    assert gold_words(tmp_path, "bye bye\nno no\n") == [["bye", "bye"], ["no", "no"]]
    with pytest.raises(InputError, match="count"):
        gold_words(tmp_path, "3 walk + ed\n1 jump\n")


def test_any_comment_of_conll_u():
    rest = "\t_" * 8
    text = Text(
        f"# checked\n# sent_id=1\n# text_en = \n#{rest}\t_\n1\tOwls{rest}\n2\t#{rest}\n", "c"
    )
    corpus, _ = parse_sequences(text, SequenceFormat(column=2))
    assert [sentence.words for sentence in corpus.sentences] == [("Owls", "#")]
    with pytest.raises(InputError, match="CoNLL-U; give --column 2"):
        parse_sequences(text, SequenceFormat())
