import os
import subprocess
import sys

import pytest

from lcparse import jit


def test_a_kernel_is_compiled_again_when_a_file_that_it_rests_on_changes(tmp_path, monkeypatch):
    files = {
        "top": "from lcparse import middle\n",
        "middle": "from lcparse.bottom import (\n    x,\n)\n",
        "bottom": "x = 1\n",
        "apart": "x = 1\n",
    }
    monkeypatch.setattr(jit, "_ROOT", tmp_path)
    monkeypatch.setattr(jit, "_source", jit._source.__wrapped__)
    (tmp_path / "lcparse").mkdir()

    def digest(**changes):
        for name, text in (files | changes).items():
            (tmp_path / "lcparse" / f"{name}.py").write_text(text)
        return jit._digest.__wrapped__("lcparse.top")

    assert digest() == digest(apart="x = 2\n") != digest(bottom="x = 2\n")
    assert digest() == digest(bottom='''"""It's "x"."""\n\n# why\nx = 1  # one\n''')
    assert digest(bottom='x = "#1"\n') != digest(bottom='x = "#2"\n')


@pytest.fixture
def compiles(tmp_path, monkeypatch):
    """Run a kernel as a new process would, and say whether it had to be compiled."""
    folders = [tmp_path / "package", tmp_path / "user"]
    monkeypatch.setattr(jit, "_folders", lambda _: folders)
    monkeypatch.setattr(jit, "unsaved", [])

    def run():
        def double(x):
            return 2 * x

        double.__qualname__ = "double"
        kernel = jit.kernel(double)
        assert kernel(21) == 42
        return bool(kernel.stats.cache_misses)

    return run


def flipped(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


@pytest.mark.parametrize("files", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("damage", [lambda _: b"", lambda x: x[:40], lambda _: b"junk", flipped])
def test_a_damaged_cache_is_compiled_again_and_mended(compiles, tmp_path, files, damage):
    assert compiles()
    (path,) = tmp_path.rglob(files)
    path.write_bytes(damage(path.read_bytes()))
    assert compiles() or (files, damage) == ("*.nbi", flipped)  # not every bit of an index counts
    assert not compiles()


def test_a_read_only_cache_is_used(compiles, monkeypatch):
    assert compiles()
    monkeypatch.setattr(jit, "_is_writable", lambda folder: folder.name == "user")
    assert not compiles()


def test_the_next_folder_serves_where_one_cannot_be_written(compiles, tmp_path):
    (tmp_path / "package").touch()
    assert compiles() and not compiles()


def test_with_no_folder_kernels_still_run(compiles, tmp_path, caplog):
    (tmp_path / "package").touch()
    (tmp_path / "user").touch()
    assert compiles() and compiles()
    assert caplog.text.count("NUMBA_CACHE_DIR") == 1


DISABLED = """
import numba, numpy as np
from lcparse import jit, simd

@jit.allocating_kernel
def total(n):
    return simd.reduce(simd.load(np.sort(np.ones(n)), 0, simd.zeros(True)), None)

assert total(8) == 8
assert numba.njit(own := lambda: 0) is own
"""


def test_kernels_run_where_numba_is_disabled(tmp_path):
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", DISABLED], env=environment, check=True)
