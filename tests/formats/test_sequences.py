import gzip

import pytest

from lcparse.errors import InputError
from lcparse.evaluate.segmentation import score_segmentation
from lcparse.formats.sequences.gold_chunks import read_gold
from lcparse.formats.sequences.reading import SequenceFormat, parse_sequences
from lcparse.formats.text import read_text

CONLL = "The DT B-NP\ndog NN I-NP\n, , O\nran VBD I-VP\n\n# # B-NP\n5 CD I-NP\n"


def read_sequences(path, reading):
    return parse_sequences(read_text(path), reading)


def read(tmp_path, text, reading, reader=read_sequences):
    (path := tmp_path / "input").write_bytes(text.encode())
    return reader(path, reading)


def words(corpus):
    return [" ".join(sentence.words) for sentence in corpus.sentences]


def test_fasta_as_it_comes(tmp_path, caplog):
    text = "\ufeff; note\r\n>one two\r\nac-d.\r\n\r\n 11 Xe*f*\r\n>empty\r\n--\r\n>last\r\nMK"
    (path := tmp_path / "family.fa.gz").write_bytes(gzip.compress(text.encode()))
    corpus, reading = read_sequences(path, SequenceFormat())
    assert words(corpus) == ["A C D X E * F", "M K"] and reading.symbols == "residues"
    assert "line 6" in caplog.text
    with pytest.raises(InputError, match="line 3: ',' is no residue"):
        read(tmp_path, ">one\nACD\nA,C\n", SequenceFormat())


def test_characters_and_columns(tmp_path):
    assert words(read(tmp_path, "a b\tc\n\n犬\u3000が\n", SequenceFormat("characters"))[0]) == [
        "a b c",
        "犬 が",
    ]
    for text in (CONLL, "-DOCSTART- -X- O\n\n" + CONLL.replace(" ", "\t") + "\n\n"):
        assert words(read(tmp_path, text, SequenceFormat(column=2))[0]) == ["DT NN , VBD", "# CD"]
    assert words(read(tmp_path, "DT NN VBD\n", SequenceFormat(column=2))[0]) == ["DT NN VBD"]
    with pytest.raises(InputError, match="--column"):
        read(tmp_path, CONLL, SequenceFormat())
    with pytest.raises(InputError, match="line 8: this row has no column 2"):
        read(tmp_path, CONLL + "short\n", SequenceFormat(column=2))


@pytest.mark.parametrize(
    ("text", "reading", "reader", "cause"),
    [
        (CONLL, SequenceFormat("characters"), read_sequences, "has CoNLL columns"),
        (
            "a b c\nd e\n",
            SequenceFormat(column=2, forced=True),
            read_sequences,
            "line 2: .* 2 columns",
        ),
        (">one\nACD\n", SequenceFormat(column=1, forced=True), read_sequences, "FASTA"),
        (">one two\nACD\n", SequenceFormat("residues"), read_gold, "no gold chunks"),
        ("the DT NP\ndog NN NP\n", SequenceFormat(column=2), read_gold, "B-X, I-X and O"),
        ("si It\nAp h(\n", SequenceFormat(column=2), read_gold, "line 2: .* reads tokens"),
        (
            "letter tag\nw B\ne E\n",
            SequenceFormat("characters"),
            read_gold,
            "line 1: 'tag' is no chunk",
        ),
        ("Gold\nw B\ne E\n", SequenceFormat("characters"), read_gold, "remove any title"),
        ("abc\nde\n", SequenceFormat("characters"), read_gold, "no gold chunks"),
    ],
)
def test_a_file_of_another_kind_is_refused(tmp_path, text, reading, reader, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text, reading, reader)


def test_columns_with_no_chunk_tags(tmp_path, caplog):
    text = "> SYM\ndog NN\n\nran VBD\n"
    assert words(read(tmp_path, text, SequenceFormat(column=2, forced=True))[0]) == [
        "SYM NN",
        "VBD",
    ]
    assert words(read(tmp_path, "a DT\n\nran VBD\n", SequenceFormat())[0]) == ["a DT", "ran VBD"]
    assert "--column" in caplog.text


def test_conll_u(tmp_path):
    rest = "\t_" * 6
    text = f"# text = New York\n1-2\tx\t_\t_{rest}\n1\tNew York\t_\tPROPN{rest}\n"
    assert words(read(tmp_path, text, SequenceFormat(column=4, forced=True))[0]) == ["PROPN"]


def test_scores_leave_out_what_is_in_no_chunk(tmp_path):
    gold = read(tmp_path, CONLL, SequenceFormat(column=2), read_gold).sentences
    assert [one.brackets for one in gold] == [((0, 2), (3, 4)), ((0, 2),)]
    scores = score_segmentation(gold, [[["DT", "NN", ","], ["VBD"]], [["#"], ["CD"]]])
    assert (scores.matched, scores.gold, scores.proposed) == (2, 3, 4)
    assert (scores.boundaries.precision, scores.boundaries.recall) == (50, 100)
    failed = score_segmentation(gold, [None, [["#", "CD"]]])
    assert (failed.precision, failed.failed) == (100, 1)
    assert failed.recall == pytest.approx(100 / 3)


def test_gold_in_spaces_and_brackets(tmp_path):
    for text, reading in (
        ("ab c\n", SequenceFormat("characters")),
        ("(a b) (c)\n", SequenceFormat()),
    ):
        (one,) = read(tmp_path, text, reading, read_gold).sentences
        assert (one.words, one.brackets) == (("a", "b", "c"), ((0, 2), (2, 3)))
    for text, cause in (("a b\n", "no gold chunks"), ("((a b) c)\n", "nest")):
        with pytest.raises(InputError, match=cause):
            read(tmp_path, text, SequenceFormat(), read_gold)


@pytest.mark.parametrize("how", [read_gold, read_sequences])
@pytest.mark.parametrize("symbols", ["characters", "tokens"])
@pytest.mark.parametrize("heading", ["", "letter tag\n"])
@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('"{0}"\t"{1}"', "in quotes"),
        ("{1}\t{0}", "column 1 of 2"),
        ("{0}\t{1}\t0.9", "column 2 of 3"),
        ("{0},{1}", "with tabs"),
    ],
)
def test_misplaced_chunk_tags_are_not_read_as_text(tmp_path, how, symbols, heading, row, cause):
    text = heading + "\n".join(map(row.format, "walked", "BMMEBE"))
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text, SequenceFormat(symbols), how)


def test_sequences_of_tags_are_ordinary_text(tmp_path):
    assert words(read(tmp_path, "B I O x\nI O B y z\n", SequenceFormat())[0]) == [
        "B I O x",
        "I O B y z",
    ]
