"""What the readers of all graph formats share: their options, counts and broken records.

A record is the text of one graph: a line, a PENMAN block, or a whole file.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from lcparse.errors import InputError
from lcparse.formats.corpus import split_count
from lcparse.formats.text import excerpt
from lcparse.graphs.graph import Graph
from lcparse.messages import report

_STARTS_WITH_COUNT = re.compile(r"\s*[0-9]+\s+\S")


@dataclass(frozen=True)
class ReadOptions:
    """How to read one file. The fields are those of `read_graphs`."""

    source: str | None = None
    node_label: str = "label"
    edge_label: str = "label"
    counts: bool = False
    skip_broken: bool = False

    def skip(self, cause: str, line: int | None) -> None:
        """Report a broken line within a graph, or raise the error unless lines may be skipped."""
        self._raise_unless_skipping(cause, line)
        report(cause, self.source, line)

    def placeholder(self, cause: str, line: int | None) -> Graph:
        """A graph in the place of a broken record, or the error unless records may be skipped."""
        self._raise_unless_skipping(cause, line)
        return Graph(0, (), source=self.source, line=line, unread=cause)

    def _raise_unless_skipping(self, cause: str, line: int | None) -> None:
        if not self.skip_broken:
            offer = ". To report what is broken and go on, add --skip-broken" * bool(self.source)
            raise InputError(cause + offer, self.source, line) from None

    def read(
        self, records: Iterable[tuple[int, str]], parse: Callable[[str], Iterable[Graph]]
    ) -> Iterator[Graph]:
        """Parse records, each given with its first line, and under `counts` led by its count.

        In an error that `parse` raises, the line counts from the record's first.
        """
        for line, record in records:
            try:
                count, text = split_count(record, None, None) if self.counts else (1, record)
                graphs = list(parse(text))
            except InputError as error:
                cause = error.cause
                if not self.counts and _STARTS_WITH_COUNT.match(record):
                    cause += "; if each graph comes after its count, add --counts"
                yield self.placeholder(cause, line + (error.line or 1) - 1)
            else:
                for graph in graphs:
                    yield replace(graph, source=self.source, line=line, count=count)


def content_lines(content: str, comment_marks: str = "#") -> Iterator[tuple[int, str]]:
    """The lines that are neither blank nor comments, with their numbers."""
    for line, text in enumerate(content.split("\n"), 1):
        if (first := text.lstrip()[:1]) and first not in comment_marks:
            yield line, text


def as_count(value: object) -> int:
    """A count that comes from Python or from an attribute, by the rule for one in a file."""
    try:
        count, rest = split_count(f"{value} .", None, None)
        if rest.strip() == ".":
            return count
    except InputError:
        pass
    raise InputError(f"a count is a whole number from 0 up, not {excerpt(str(value))}")
