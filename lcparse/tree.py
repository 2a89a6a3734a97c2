"""A plain tree. NLTK takes a second to import, so its trees are made only for those who ask."""

from __future__ import annotations

from typing import NamedTuple


class Tree(NamedTuple):
    """A labelled node over subtrees and words. Parses can be deep: walk them without recursion."""

    label: str
    children: list[Tree | str]
