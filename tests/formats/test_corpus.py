import pytest

from lcparse.errors import InputError
from lcparse.formats.corpus import Sentence, parse_sentence, read_corpus


def test_each_line_that_is_not_blank_is_a_sentence(tmp_path):
    (tmp_path / "c").write_bytes("a\tf(x) \r\n \n# b\u2028c".encode())
    assert read_corpus(tmp_path / "c").sentences == [
        Sentence(("a", "f(x)"), 1),
        Sentence(("#", "b", "c"), 3),
    ]


def test_a_tag_follows_the_last_slash():
    assert parse_sentence("1/2/CD //SYM", "tagged") == Sentence(("1/2", "/"), None, ("CD", "SYM"))


def test_raw_text_is_tokenized():
    assert parse_sentence("It isn't, Bo.", "raw").words == ("It", "is", "n't", ",", "Bo", ".")


def test_brackets_are_spans():
    sentence = parse_sentence(r"(the dog) saw ( a ((big :\) )))", "brackets")
    assert sentence.words == ("the", "dog", "saw", "a", "big", ":)")
    assert sentence.brackets == ((0, 2), (3, 6), (4, 6))


@pytest.mark.parametrize(
    ("text", "form"),
    [("a/X b", "tagged"), ("a/", "tagged"), *[(t, "brackets") for t in ("(a", "a)", "a ()")]],
)
def test_mistakes_name_their_line(text, form):
    with pytest.raises(InputError, match="c, line 7"):
        parse_sentence(text, form, "c", 7)
