"""Tokens, sentences and offsets of ordinary text."""

import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lcparse.formats.corpus import parse_text, read_corpus
from lcparse.formats.prose import hints, running_text
from lcparse.formats.prose.running_text import SentenceSplitter
from lcparse.formats.prose.tokenizer import tokenize

STRAIGHT = str.maketrans("“”„‘’", '"""\'\'')
PIECES = [
    *"\"'“”‘’„`«»¿().,!?—…é\n\t",
    " ",
    " ",
    " ",
    "Dog",
    "dog",
    "n't",
    "'s",
    "cannot",
    "--",
    "3",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=20).map("".join)
DOCUMENT = """\
Dr. Lee didn’t sign the U.S. lease on Friday. “It’s too long,” she said (see p. 3. Twice).
"Why?" he asked. “Go home. Now.” The dogs’ bowls cost $1,250.50. ¿Qué? « Oui. » No."""
SENTENCES = [
    "Dr. Lee did n't sign the U.S. lease on Friday .",
    "`` It 's too long , '' she said ( see p. 3. Twice ) .",
    "`` Why ? '' he asked .",
    "`` Go home .",
    "Now . ''",
    "The dogs ' bowls cost $ 1,250.50 .",
    "¿ Qué ?",
    "« Oui . »",
    "No .",
]


def words(text, **weights):
    return " ".join(token.word for token in tokenize(text, lambda word: weights.get(word, 0)))


@settings(max_examples=300)
@given(TEXTS)
def test_tokens_cover_the_text_whichever_quotes_it_has(text):
    sentences = parse_text(text)
    assert sentences == parse_text(text.translate(STRAIGHT))
    spans = [span for sentence in sentences for span in sentence.offsets]
    assert spans == sorted(spans)
    assert "".join(text[start:end] for start, end in spans) == "".join(text.split())
    for sentence in sentences:
        assert sentence.line == 1 + text.count("\n", 0, sentence.offsets[0][0])
        for word, (start, end) in zip(sentence.words, sentence.offsets, strict=True):
            assert word == text[start:end].translate(STRAIGHT) or set(word) <= set("`'")


@pytest.mark.parametrize(
    ("text", "weights", "expected"),
    [
        ("“‘Hi,’ he said—“wait””", {}, "`` ` Hi , ' he said — `` wait '' ''"),
        ('" Hi " he said', {}, "`` Hi '' he said"),
        ("“Don’t”", {'"': 1.2, "“": 0.3, "``": 0.001, "n't": 0.4, "n’t": 0.1}, '" Do n\'t "'),
        ('"Don\'t"', {"“": 1, "”": 1, "n’t": 1}, "“ Do n’t ”"),
        ("‘Hi’", {"``": 1, "`": 0.01, "'": 0.1}, "` Hi '"),
        ('"Oui"', {"«": 1, "»": 1}, "« Oui »"),
        ("¿«Sí»? ¡No!", {'"': 1}, "¿ « Sí » ? ¡ No !"),
        ("it’s—so…", {"it's": 1, "--": 1, "...": 1}, "it's -- so ..."),
        ("in the U.S.", {"U.S.": 1, "U.S": 0.1}, "in the U.S. ."),
        ("I said No.", {"No.": 1, "No": 0.1}, "I said No ."),
        ("the ’30s, ‘ok’", {}, "the '30s , ` ok '"),
        ("get 'em now", {"'em": 1, "em": 1, "'": 1}, "get 'em now"),
        ("an 'em dash' here", {"'em": 1, "em": 1, "'": 1}, "an ' em dash ' here"),
        ("1/2 or 1/3", {r"1\/2": 1}, r"1\/2 or 1/3"),
        ("it’s", {"it's": 1, "it": 1, "'s": 1}, "it 's"),
    ],
)
def test_tokens_are_spelled_as_the_model_spells_them(text, weights, expected):
    assert words(text, **weights) == expected


@pytest.mark.parametrize("width", [1, 9, 17, 40, 1000])
def test_sentences_do_not_depend_on_the_wrapping(width, tmp_path):
    wrapped = textwrap.fill(DOCUMENT, width, break_long_words=False)
    (path := tmp_path / "text").write_text(f"A title\n \n{wrapped}", "utf-8", newline="\r\n")
    sentences = read_corpus(path, form="text").sentences
    assert [" ".join(sentence.words) for sentence in sentences] == ["A title", *SENTENCES]
    assert [sentence.number for sentence in sentences] == list(range(1, 11))
    assert sentences == parse_text(path.read_text("utf-8"))


def test_a_sentence_is_given_once_the_next_has_begun():
    splitter = SentenceSplitter()
    assert splitter.feed("Owls hunt. Bats") == [("Owls hunt.", 0, 1)]
    assert splitter.feed("fly.") == []
    assert splitter.feed("") == [("Bats\nfly.", 11, 1)]


def test_text_with_no_sentence_ends_is_not_held_whole(monkeypatch, caplog):
    monkeypatch.setattr(running_text, "MAX_PENDING", 100)
    assert [len(one.words) for one in parse_text("a b c d e\n" * 20)] == [55, 45]
    assert "line 11: no sentence ends" in caplog.text


@pytest.mark.parametrize(
    ("text", "option"),
    [
        ("She said, “We don’t know.”", "--form raw"),
        ("The dog ran.\nA title\nIt fell, twice", "--form text"),
        ("item,condition,sentence\n1,amb,The cook served the soup.", "--table"),
        ('Item;Sentence\n1;"Yes; no."', "--table"),
        ("item\tsentence\n1\tthe dog ran", "--table"),
        ("1\ta\tbook a flight\n2\tb\tbook a room", "--table"),
        ("12\tthe dog\n4\tthe cat", "--counts"),
        ("120 walk\n45 walked", "--counts"),
        ("the/DT dog/NN ./.", "--form tagged"),
        ("Mr. Lee , 61 , joined Acme Inc. .\nIt is n't 1,000 .", None),
        ("the\tdog\tran\nthe\tcat\tsat", None),
        ("yes , he ran\nno , he sat", None),
        ("1 2 3\n3 1 2", None),
        ("1 + 2\n3 * 4", None),
    ],
)
def test_what_is_plainly_not_tokens_gets_one_message(tmp_path, caplog, text, option):
    (path := tmp_path / "corpus").write_text(text, "utf-8")
    read_corpus(path)
    assert [option in record.message for record in caplog.records] == [True] * bool(option)


@pytest.mark.parametrize("form", ["raw", "text"])
def test_a_table_is_pointed_out_in_other_forms_too(tmp_path, caplog, form):
    (path := tmp_path / "corpus").write_text("He ran, she sat.\nThey left, we ate.")
    read_corpus(path, form=form)
    assert not caplog.records
    path.write_text("item,sentence\n1,He ran.")
    read_corpus(path, form=form)
    assert caplog.text.count("--table") == 1


def test_emoticons_are_no_parentheses():
    sentences = parse_text("He smiled :( She left. They stayed.\nWe ate. It rained :) Good.")
    assert [sentence.words[0] for sentence in sentences] == ["He", "They", "We", "It"]


def test_a_word_of_the_model_is_no_sign_of_raw_text():
    assert hints.hint(["dogs, cats, etc."], lambda word: 1) is None
