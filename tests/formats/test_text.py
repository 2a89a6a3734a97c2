import gzip
import io
import subprocess
import sys
from itertools import repeat

import pytest

from lcparse.errors import InputError
from lcparse.formats import text
from lcparse.formats.grammars.notation import read_grammar
from lcparse.formats.text import read_text


@pytest.mark.parametrize(
    ("written", "flag"),
    [("utf-8", "utf-8"), ("utf-8-sig", "latin-1"), ("utf-16", "utf-8"), ("latin-1", "latin-1")],
)
def test_the_mark_or_else_the_flag_decodes(tmp_path, written, flag):
    path = tmp_path / "a.txt"
    path.write_bytes("Zoë\r\na\rb\x0c\x85c\n".encode(written))
    assert read_text(path, flag) == ("Zoë\na\nb\x0c\x85c\n", str(path))


def test_gzip_and_standard_input(tmp_path, monkeypatch):
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"a\r\n"))
    assert read_text(tmp_path / "a.gz").content == "a\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"b")))
    assert read_text("-") == ("b", "standard input")


@pytest.mark.parametrize(
    ("name", "data", "flag", "message"),
    [
        ("a", b"a\rb\r\nZo\xeb", "utf-8", "line 3: byte 0xEB.*--encoding"),
        ("a", "a\nb".encode("utf-16")[:-1], "utf-8", "line 2: byte"),
        ("a", "a b".encode("utf-16-le"), "utf-8", "UTF-16"),
        ("a", b"a", "klingon", "unknown encoding"),
        ("a", b"a", "hex", "unknown encoding"),
        ("a.gz", b"plain", "utf-8", "gzip"),
        ("a.gz", gzip.compress(b"cut short", mtime=0)[:-5], "utf-8", "gzip"),
    ],
)
def test_unreadable_bytes_are_explained(tmp_path, name, data, flag, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_text(tmp_path / name, flag)


def test_bad_paths_are_explained(tmp_path):
    with pytest.raises(InputError, match="folder"):
        read_text(tmp_path)
    with pytest.raises(InputError, match="check the path"):
        read_text(tmp_path / "missing")


def test_plain_formats_do_not_import_nltk():
    names = ["corpus", "files", "grammars.notation", "pictures", "treebanks.reading"]
    modules = ", ".join(f"lcparse.formats.{name}" for name in names)
    script = f"import sys, {modules}; assert 'nltk' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_endless_text_is_refused_without_reading_it_all(monkeypatch):
    monkeypatch.setattr(text, "_blocks", lambda *_: repeat(b"a" * 2**20))
    with pytest.raises(InputError, match="cfg: it is past the limit of 100,000,000"):
        read_grammar("g.cfg")
    with pytest.raises(InputError, match="txt, line 1: it is past the limit"):
        next(text.stream_lines("c.txt"))
