"""The manual's examples run: each page's `sh` and `python` blocks, in order, in a new folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "(?:sh|python)")], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path):
    for folder in ("corpora", "examples"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    path = os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"]))
    for program, language in (("bash -eo pipefail", "sh"), ("python", "python")):
        command = [*program.split(), "-c", "\n".join(blocks(page, language))]
        done = subprocess.run(
            command, cwd=tmp_path, env={**os.environ, "PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
