"""Unlabelled segmentation scores: of tokens, of boundaries and of the lexicon."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from lcparse.evaluate.brackets import Matches
from lcparse.formats.corpus import Sentence


@dataclass(frozen=True)
class SegmentationScores(Matches):
    """Token scores, where a chunk is right only if both its ends are, with two other measures."""

    boundaries: Matches  # the boundaries between chunks, not counting a sequence's two ends
    lexicon: Matches  # distinct chunks
    sentences: int
    failed: int  # sequences with no segmentation, which count against recall


def _matches(gold: Collection[object], proposed: Collection[object]) -> Matches:
    return Matches(len(set(gold) & set(proposed)), len(gold), len(proposed))


def score_segmentation(
    gold: Sequence[Sentence], found: Sequence[Sequence[Sequence[str]] | None]
) -> SegmentationScores:
    """Score chunks against the `brackets` of `gold`.

    A symbol in no gold chunk, such as CoNLL's `O`, is deleted from both sides first.
    """
    tokens: tuple[list[object], ...] = [], []
    boundaries: tuple[list[object], ...] = [], []
    lexicon: tuple[set[object], ...] = set(), set()
    for number, (sentence, chunks) in enumerate(zip(gold, found, strict=True)):
        inside = {i for start, end in sentence.brackets for i in range(start, end)}
        words = [word for i, word in enumerate(sentence.words) if i in inside]
        position = list(accumulate((i in inside for i in range(len(sentence.words))), initial=0))
        proposed = pairwise(accumulate(map(len, chunks or ()), initial=0))
        for side, spans in enumerate((sentence.brackets, proposed)):
            kept = [(position[i], position[j]) for i, j in spans if position[i] < position[j]]
            tokens[side].extend((number, *span) for span in kept)
            boundaries[side].extend((number, i) for i, _ in kept if i)
            lexicon[side].update(tuple(words[i:j]) for i, j in kept)
    return SegmentationScores(
        **vars(_matches(*tokens)),
        boundaries=_matches(*boundaries),
        lexicon=_matches(*lexicon),
        sentences=len(gold),
        failed=sum(chunks is None for chunks in found),
    )
