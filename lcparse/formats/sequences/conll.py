"""CoNLL columns: a token on each line, and a blank line after each sentence."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from lcparse.errors import InputError
from lcparse.formats.corpus import Sentence
from lcparse.formats.prose.hints import CONLL_U_FIRST_ROW
from lcparse.formats.text import Text, excerpt

_CHUNK_TAG = re.compile(r"O|([BIMESLU])(?:-(.+))?")
_BMES = re.compile(r"(?:[SUO]|B[MI]*[EL]?)+")  # a sentence's tags, where they have no types
_SKIPPED = re.compile(r"-DOCSTART-|# ?\S[^\t]* = |# new(doc|par)\b|\d+[-.]\d+\t(.*\t){8}")
_FIRST_ROW = re.compile(r"^[^\S\n]*+(?!#|-DOCSTART-)(\S.*)", re.MULTILINE)
_SEPARATOR = re.compile(r"[\s,;]+")  # between the cells of any table, as a spreadsheet may save it
_MAX_PEEK = 100_000  # the format is told from this many characters

Row = tuple[int, list[str]]


def _first_row(content: str) -> str:
    found = _FIRST_ROW.search(content)
    return found[1].strip() if found else ""


def is_conll_u(content: str) -> bool:
    """Whether the first row has the ten columns of CoNLL-U or CoNLL-X."""
    return bool(CONLL_U_FIRST_ROW.fullmatch(_first_row(content)))


def width(content: str) -> int:
    """The number of columns in the first row."""
    return len(_cells(_first_row(content)))


def _cells(text: str) -> list[str]:
    """CoNLL-U's ten columns may hold spaces."""
    return text.split("\t") if text.count("\t") == 9 else text.split()


def _blocks(content: str) -> Iterator[list[Row]]:
    first, conll_u = _first_row(content), is_conll_u(content)

    def is_comment(text: str) -> bool:
        """In CoNLL-2000 `# # B-NP` is a pound sign, so a line shaped like the rows is a row."""
        is_row = len(_cells(text)) == len(_cells(first)) and ("\t" in text) == ("\t" in first)
        return conll_u or not is_row

    block: list[Row] = []
    for line, text in enumerate([*map(str.strip, content.split("\n")), ""], 1):
        if text and not _SKIPPED.match(text) and not (text[0] == "#" and is_comment(text)):
            block.append((line, _cells(text)))
        elif block and not text:
            yield block
            block = []


def has_chunk_tags(content: str) -> bool:
    """Whether the first rows end in tags like `B-NP`, `I-NP` and `O`, or `B`, `M`, `E` and `S`."""
    beginning = content if len(content) < _MAX_PEEK else content[:_MAX_PEEK].rpartition("\n")[0]
    for block in _blocks(beginning):
        if not all(len(row) > 1 and _CHUNK_TAG.fullmatch(row[-1]) for _, row in block):
            return False
        tags = "".join(row[-1] for _, row in block)
        if "-" in tags:
            return True
        if not _BMES.fullmatch(tags) or len({len(row) for _, row in block}) > 1:
            return False
        if re.search("B[MIEL]", tags):
            return True
    return False


def mostly_tagged(rows: Sequence[str]) -> bool:
    """Whether most of these rows end in a chunk tag, though a title or the like may not."""
    tags = [cells[-1] for cells in map(str.split, rows) if cells[1:]]
    tags = list(filter(_CHUNK_TAG.fullmatch, tags))
    return 2 * len(tags) > len(rows) and len(set(tags)) > 1


def misplaced_tags(rows: Sequence[str]) -> str | None:
    """Why chunk tags cannot be read, if a column has them but is quoted or is not the last.

    Such a table must not pass for ordinary text with spaces in it.
    """
    table = [_SEPARATOR.split(row.strip()) for row in rows]
    widths = Counter(map(len, table))
    width = max(widths, key=widths.__getitem__, default=0)
    if 4 * widths[width] < 3 * len(table):  # a title, or a comma as a token, has another width
        return None
    columns = list(zip(*(cells for cells in table if len(cells) == width), strict=True))
    tagged = [index for index, cells in enumerate(columns) if _is_tag_column(cells)]
    if not 0 < len(tagged) < width:
        return None
    if any(cell[:1] in "\"'" for cell in columns[tagged[-1]][1:]):
        return "the chunk tags are in quotes; save the table without quotes"
    if not all(map(_CHUNK_TAG.fullmatch, columns[-1][1:])):
        return f"the chunk tags are in column {tagged[-1] + 1} of {width}; move them to the last"
    if 2 * sum(len(row.split()) == width for row in rows) < len(rows):
        return "commas or semicolons stand between the columns; save the table with tabs"
    return None


def _is_tag_column(cells: Sequence[str]) -> bool:
    """Whether all cells after a possible heading are chunk tags, and some chunk has two rows."""
    tags = [cell.strip("\"'") for cell in cells]
    tags = tags if _CHUNK_TAG.fullmatch(tags[0]) else tags[1:]
    if not all(map(_CHUNK_TAG.fullmatch, tags)):
        return False
    return re.search("B[MIEL]", "".join(tag[0] for tag in tags)) is not None


def has_columns(content: str, min_columns: int) -> bool:
    """Whether there are several sentences of rows, all as wide, with at least `min_columns`."""
    blocks = list(_blocks(content))
    widths = {len(row) for block in blocks for _, row in block}
    return len(blocks) > 1 and len(widths) == 1 and widths.pop() >= min_columns


def parse_conll(text: Text, column: int, chunks: bool = False) -> list[Sentence]:
    """The symbols of a `column`, from 1. With `chunks`, the last column gives the `brackets`."""
    sentences = []
    for block in _blocks(text.content):
        first, width = block[0][0], len(block[0][1])
        for line, row in block:
            if len(row) < column + chunks:
                wanted = f"column {column}" + " and a chunk tag after it" * chunks
                raise InputError(f"this row has no {wanted}; check --column", text.source, line)
            if len(row) != width:
                cause = f"this row has {len(row)} columns, and line {first} has {width}"
                raise InputError(
                    f"{cause}; --column is for a token on each line", text.source, line
                )
        words = tuple(row[column - 1] for _, row in block)
        brackets = _chunks(block, text.source) if chunks else ()
        sentences.append(Sentence(words, first, brackets=brackets))
    return sentences


def _chunks(block: list[Row], source: str) -> tuple[tuple[int, int], ...]:
    """The spans that BIO, BMES or BILOU tags mark. As in conlleval, a stray I- opens a chunk."""
    spans: list[tuple[int, int]] = []
    inside = None  # the type of the chunk that is open
    for i, (line, row) in enumerate(block):
        if not (tag := _CHUNK_TAG.fullmatch(row[-1])):
            cause = f"{excerpt(row[-1])} is no chunk tag; the last column holds B-X, I-X, O or BMES"
            raise InputError(cause, source, line)
        position_tag, kind = tag[1], tag[2] or ""
        if position_tag in ("I", "M", "E", "L") and inside == kind:
            spans[-1] = spans[-1][0], i + 1
        elif position_tag:
            spans.append((i, i + 1))
        inside = kind if position_tag in ("B", "I", "M") else None
    return tuple(spans)
