"""The trees of a whole file, including those that follow a tree whose brackets do not balance."""

from __future__ import annotations

import re
from contextlib import suppress
from itertools import pairwise

from lcparse.errors import InputError
from lcparse.formats.treebanks.conventions import (
    BARE_PARENTHESIS,
    BARE_TAGGED_PARENTHESIS,
    COMMENT_BLOCK,
    TAG_WITH_PARENTHESIS,
    is_root,
)
from lcparse.formats.trees import Scanned, scan

_OPENING = re.compile(r"^([ \t]*)(?:[^\s()]+\t)?\([ \t]*([^\s()]*)", re.M)  # indent and label
_AFTER_COMMENT = re.compile(r"^[#;].*\n(?:[ \t]*\n)*", re.M)
_BLANK_LINE = re.compile(r"\n[ \t]*\n(?=[ \t]*\S)")


def scan_file(content: str, source: str | None) -> Scanned:
    """The trees of a file, with an error in place of each that is broken."""
    if "/*" in content or "/~*" in content:
        content = COMMENT_BLOCK.sub(lambda block: "#" + "\n#" * block[0].count("\n"), content)
    if "($(" in content:
        content = TAG_WITH_PARENTHESIS.sub(r"\\(", content)
    if "()" in content or " ))" in content or "=))" in content:
        content = BARE_PARENTHESIS.sub(r"\1\\\2", content)
    if "(/" in content or ")/" in content:
        content = BARE_TAGGED_PARENTHESIS.sub(r"\\\g<0>", content)
    with suppress(InputError):
        whole = scan(content, source)
        if not _has_merged_trees(content, whole):
            return whole
    whole, line = Scanned(), 1
    for block in _blocks(content):
        try:
            part = scan(block, source, line)
        except InputError as error:
            whole.errors.append(_with_extent(error, block, line))
        else:
            whole.trees += part.trees
            whole.errors += part.errors
            whole.comments += part.comments
            whole.spaces += part.spaces
        line += block.count("\n")
    return whole


def _has_merged_trees(content: str, whole: Scanned) -> bool:
    """Whether a tree that lacks a ')' has swallowed others, up to one with a ')' too many.

    That shows where a file indents its trees, and yet a root begins a line inside a tree.
    """
    unindented = content.count("\n(") + content.startswith("(")
    if unindented <= len(whole.trees):
        return False
    lines = content.split("\n")
    first_lines = {line for line, _ in whole.trees}
    roots = {tree.label for _, tree in whole.trees}
    inner = [
        opening[2]
        for line, text in enumerate(lines, 1)
        if text.startswith("(") and line not in first_lines and (opening := _OPENING.match(text))
    ]
    return 2 * sum(label in roots for label in inner) > len(inner)


def _blocks(content: str) -> list[str]:
    """Cut text whose brackets do not balance at the points where its layout starts a new tree.

    Those are the lines that open with a bracket at the left margin, if most of the pieces then
    balance. Otherwise they are the root labels or, failing those, the blank lines.
    """
    openings = list(_OPENING.finditer(content))
    if not openings:
        return [content]
    margin = len(openings[0][1])
    headed = {comment.end() for comment in _AFTER_COMMENT.finditer(content)}
    at_margin = [one for one in openings if len(one[1]) <= margin or one.start() in headed]
    blocks = _cut(content, [opening.start() for opening in at_margin])
    balanced = sum(block.count("(") == block.count(")") > 0 for block in blocks)
    roots = [opening.start() for opening in at_margin if is_root(opening[2])]
    if is_root(openings[0][2]) and 10 * balanced < 9 * len(at_margin):
        return _cut(content, roots)
    if 2 * balanced >= len(at_margin):
        return blocks
    return _cut(content, [gap.end() for gap in _BLANK_LINE.finditer(content)])


def _cut(content: str, starts: list[int]) -> list[str]:
    return [content[start:end] for start, end in pairwise([0, *starts, len(content)])]


def _with_extent(error: InputError, block: str, first_line: int) -> InputError:
    last_line = first_line + block.rstrip().count("\n")
    extent = f" (lines {first_line} to {last_line})" if last_line > first_line else ""
    return InputError(error.cause + extent, error.source, error.line)
