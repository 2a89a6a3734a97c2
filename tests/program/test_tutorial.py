import doctest
from pathlib import Path


def test_the_tutorial_says_what_happens():
    page = Path(__file__).parents[2] / "docs" / "programs.md"
    failed, tried = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert tried > 20
    assert not failed
