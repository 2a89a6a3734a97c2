r"""Trees in brackets: `(S (NP Ann) (VP ran))`.

A parenthesis in a word or a label has a backslash before it, which is the one escape that NLTK's
reader knows. No other backslash is special, so `1\/2` is itself.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from lcparse.errors import InputError
from lcparse.formats.text import excerpt
from lcparse.tree import Tree

MAX_DEPTH = 10_000
# What may stand between trees: comment lines, SGML tags, and a tree's number or name.
_COMMENT_MARKS = ("#", "%%", "*x*", ";", "//")
_MARKUP = re.compile(r"\s*(?:<[^<>]+>(?:[^<>()]*</[^<>]+>)?|\d+[.:]?(?=\s*\()|[^\s()]+(?=\t\())\s*")
_TOKEN = re.compile(r"[()]|(?:[^\s()\\]+|\\[()]?)+")
# A non-ASCII space, such as a no-break space, is part of the word that it stands inside, unless
# such a space also separates that word from its tag.
_WIDE_SPACES = "\xa0\u2007\u2009\u202f\u3000"
_SPACED_WORD = re.compile(r"(\(\s*[^\s()]+[ \t\n]+)([^()]+)")
_INNER_SPACE = re.compile(rf"(?<=\S)[{_WIDE_SPACES}]+(?=\S)")
_LONE_ATOM = re.compile(r"\(((?:[^\s()\\]|\\[()]?+)+)\)")
JOINER = "_"  # stands for a space inside a word, so that the word is one token in any file

# `new_tree((label, children))` is a quicker `Tree(label, children)`. A treebank has millions.
new_tree = partial(tuple.__new__, Tree)


def escape(atom: str) -> str:
    """A word or label as it is printed in a tree, with a backslash before each parenthesis.

    A final backslash gets a space after it, so that it does not escape the closing bracket.
    """
    escaped = atom.replace("(", r"\(").replace(")", r"\)")
    return escaped + " " if atom.endswith("\\") else escaped


def unescape(atom: str) -> str:
    r"""Remove the backslashes that lcparse writes before parentheses in a word or label.

    Parameters
    ----------
    atom
        A word or label, as it is printed in a tree.

    Returns
    -------
    str
        The word or label itself.

    Examples
    --------
    This function suits the `read_leaf` argument of `nltk.Tree.fromstring`.

    >>> unescape(r"f\(x\)")
    'f(x)'
    """
    return atom.replace(r"\(", "(").replace(r"\)", ")") if "\\" in atom else atom


def split_brackets(text: str) -> list[str]:
    """Brackets, and the words and labels between them, still escaped."""
    if "\\" in text:
        return _TOKEN.findall(text)
    return text.replace("(", " ( ").replace(")", " ) ").split()  # the same, and faster


def format_tree(tree: Tree) -> str:
    """The tree on one line."""
    pieces = []
    stack: list[Iterator[Tree | str]] = [iter([tree])]
    while stack:
        for child in stack[-1]:
            if isinstance(child, str):
                pieces.append(" " + escape(child))
            elif child.children:
                pieces.append(" (" + escape(child.label))
                stack.append(iter(child.children))
                break
            else:
                pieces.append(f" ({escape(child.label)} )")
        else:
            pieces.append(")")
            stack.pop()
    return "".join(pieces)[1:-1]  # the list around the root gave a space and a bracket


@dataclass
class Scanned:
    """The trees of some text, each with the line where it opens, and what lay between them."""

    trees: list[tuple[int, Tree]] = field(default_factory=list)
    errors: list[InputError] = field(default_factory=list)  # for text that was passed over
    comments: int = 0  # lines of comment or markup
    spaces: int = 0  # inside words, each now a JOINER


def parse_trees(content: str, source: str | None = None) -> list[tuple[int, Tree]]:
    """Every tree in the text, with the line where it opens.

    An unlabelled node has the label "". Inside a tree, `(A )` is an empty constituent, and `(a)`
    is an unlabelled node over a word.
    """
    scanned = scan(content, source)
    if scanned.errors:
        raise scanned.errors[0]
    return scanned.trees


def scan(content: str, source: str | None, first_line: int = 1) -> Scanned:
    """Read trees and pass over what is between them. Brackets that do not balance are an error."""
    scanned = Scanned()
    if any(space in content for space in _WIDE_SPACES):
        content = _SPACED_WORD.sub(lambda leaf: leaf[1] + _joined(leaf[2], scanned), content)
    stack: list[tuple[str, list[Tree | str]]] = []
    children: list[Tree | str] = []
    label, opened, escapes = "", 0, "\\" in content
    for line, text in enumerate(content.split("\n"), first_line):
        if not stack and not text.startswith("("):
            text = _from_first_tree(text, scanned, source, line)
        tokens, lone_atoms = iter(split_brackets(text)), None
        for token in tokens:
            if token == "(":
                if not stack:
                    opened = line
                elif len(stack) == MAX_DEPTH:
                    cause = f"this tree nests over {MAX_DEPTH:,} deep; look for a missing ')'"
                    raise InputError(cause, source, opened)
                stack.append((label, children))
                label, children = "", []
            elif not stack:
                rest = " ".join((token, *tokens))
                if not rest.startswith(_COMMENT_MARKS) and _MARKUP.sub("", rest):
                    raise InputError(_outside(token, opened), source, line)
                scanned.comments += 1
            elif token == ")":
                if not children and len(stack) > 1:
                    if lone_atoms is None:
                        lone_atoms = set(map(unescape, _LONE_ATOM.findall(text)))
                    if label in lone_atoms:
                        label, children = "", [label]
                tree = new_tree((label, children))
                label, children = stack.pop()
                if stack:
                    children.append(tree)
                else:
                    scanned.trees.append((opened, tree))
            elif label or children:
                children.append(unescape(token) if escapes else token)
            else:
                label = unescape(token) if escapes else token
    if stack:
        cause = f"the tree that opens here never closes; add {len(stack)} ')'"
        if r"\)" in content:
            cause += r", or a space after a word that ends in a backslash, as in (SYM \ )"
        raise InputError(cause, source, opened)
    return scanned


def _joined(words: str, scanned: Scanned) -> str:
    words, spaces = _INNER_SPACE.subn(JOINER, words)
    scanned.spaces += spaces
    return words


def _from_first_tree(text: str, scanned: Scanned, source: str | None, line: int) -> str:
    """A line between trees, without the comment or markup that it begins with."""
    rest = text = text.lstrip(
        "\ufeff"
    ).strip()  # files that were joined keep their byte order marks
    while markup := _MARKUP.match(rest):
        rest = rest[markup.end() :]
    if rest.startswith(_COMMENT_MARKS):
        rest = ""
    if rest and not rest.startswith(("(", ")")):
        scanned.errors.append(InputError(_outside(rest, 0), source, line))
        return ""
    scanned.comments += rest != text
    return rest


def _outside(text: str, opened: int) -> str:
    if text == ")" and opened:
        return f"a ')' closes nothing; remove one from the tree that opens at line {opened}"
    return f"{excerpt(text)} is outside any tree; expected trees like (S (NP Ann) (VP ran))"
