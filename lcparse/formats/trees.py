r"""Trees in brackets: `(S (NP Ann) (VP ran))`.

A parenthesis in a word or a label has a backslash before it, which is the one escape that NLTK's
reader knows. No other backslash is special, so `1\/2` is itself.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from lcparse.errors import InputError
from lcparse.formats.text import excerpt
from lcparse.tree import Tree

MAX_DEPTH = 10_000
_TOKEN = re.compile(r"[()]|(?:[^\s()\\]+|\\[()]?)+")
_COMMENTS = ("#", "%%", "*x*")  # between trees only; the last heads the Penn Treebank's files


def escape(atom: str) -> str:
    """A word or label as it is printed. A space keeps a last backslash off the next bracket."""
    escaped = atom.replace("(", r"\(").replace(")", r"\)")
    return escaped + " " if atom.endswith("\\") else escaped


def unescape(atom: str) -> str:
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


def parse_trees(content: str, source: str | None = None) -> list[tuple[int, Tree]]:
    """Every tree in the text, with the line where it opens. An unlabelled node has label ""."""
    trees: list[tuple[int, Tree]] = []
    stack: list[tuple[str, list[Tree | str]]] = []
    children: list[Tree | str] = []
    label, opened = "", 0
    for line, text in enumerate(content.split("\n"), 1):
        if not stack and text.lstrip().startswith(_COMMENTS):
            continue
        for token in split_brackets(text):
            if token == "(":
                if not stack:
                    opened = line
                elif len(stack) == MAX_DEPTH:
                    cause = f"this tree nests over {MAX_DEPTH:,} deep; look for a missing ')'"
                    raise InputError(cause, source, opened)
                stack.append((label, children))
                label, children = "", []
            elif not stack:
                raise InputError(_outside(token, opened), source, line)
            elif token == ")":
                tree = Tree(label, children)
                label, children = stack.pop()
                if stack:
                    children.append(tree)
                else:
                    trees.append((opened, tree))
            elif label or children:
                children.append(unescape(token))
            else:
                label = unescape(token)
    if stack:
        cause = f"the tree that opens here never closes; add {len(stack)} ')'"
        if r"\)" in content:
            cause += r", or a space after a word that ends in a backslash, as in (SYM \ )"
        raise InputError(cause, source, opened)
    return trees


def _outside(token: str, opened: int) -> str:
    if token == ")" and opened:
        return f"a ')' closes nothing; remove one from the tree that opens at line {opened}"
    return f"{excerpt(token)} is outside any tree; expected trees like (S (NP Ann) (VP ran))"
