import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from lcparse.errors import InputError
from lcparse.formats.files import write_atomically, write_new


def test_replacing_keeps_links_and_permissions(tmp_path):
    old, link, new = tmp_path / "old", tmp_path / "link", tmp_path / "new"
    old.write_bytes(b"old")
    write_atomically(new, b"new")
    assert new.stat().st_mode == old.stat().st_mode
    old.chmod(0o640)
    link.symlink_to(old)
    write_atomically(link, b"new")
    assert link.is_symlink()
    assert (old.read_bytes(), old.stat().st_mode & 0o777) == (b"new", 0o640)


def test_a_failure_leaves_the_folder_as_it_was(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "m").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space"):
        write_atomically(tmp_path / "m", b"new")
    with pytest.raises(InputError, match="No space"):
        write_new(str(tmp_path / "m"), "", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("name", [".", "missing/m"])
def test_a_bad_place_is_an_input_error(tmp_path, name):
    with pytest.raises(InputError, match="cannot write"):
        write_atomically(tmp_path / name, b"")


def test_racing_writers_each_get_a_name(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        paths = list(pool.map(lambda n: write_new(f"{tmp_path}/g", ".m", bytes([n])), range(4)))
    assert {path.name for path in paths} == {"g.m", "g-2.m", "g-3.m", "g-4.m"}
    assert [path.read_bytes()[0] for path in paths] == [0, 1, 2, 3]


def test_a_killed_save_leaves_no_hidden_file(tmp_path):
    script = (
        "import os, sys; from lcparse.formats.files import write_atomically;"
        "os.fsync = lambda _: os._exit(9); write_atomically(sys.argv[1], b'new')"
    )
    (tmp_path / "m").write_bytes(b"old")
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "m"]).returncode == 9
    assert (tmp_path / "m").read_bytes() == b"old"
    try:
        os.close(os.open(tmp_path, os.O_TMPFILE | os.O_WRONLY))
    except (AttributeError, OSError):  # the draft needs a name here, and it must be plain to see
        assert sorted(path.suffix for path in tmp_path.glob("m*")) == ["", ".partial"]
    else:
        assert [path.name for path in tmp_path.iterdir()] == ["m"]
