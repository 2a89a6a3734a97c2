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
