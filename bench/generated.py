"""Generated inputs, which nothing was tuned to."""

import random
from collections.abc import Iterator
from pathlib import Path

from lcparse.formats.grammars.notation import read_grammar
from lcparse.grammar.rules import START

CORPORA = Path(__file__).resolve().parents[1] / "corpora"
TRAVEL = CORPORA / "travel"


def large_grammar(rules: int) -> str:
    """A tenth of the rules are binary, over 1,000 symbols, and the others give words."""
    draw = random.Random(0).randrange
    lines = [f"N{r % 1000} -> N{draw(1000)} N{draw(1000)}" for r in range(rules // 10)]
    lines += [f"N{r % 1000} -> 'w{r}'" for r in range(rules - len(lines))]
    return "\n".join(lines) + "\n"


def long_proteins(path: Path, count: int, length: int) -> str:
    """FASTA in which each protein joins random sequences of a file, up to about `length`."""
    parts, choose = path.read_text("ascii").split("\n")[1::2], random.Random(0).choices
    each = length * len(parts) // sum(map(len, parts))
    return "".join(f">{n}\n{''.join(choose(parts, k=each))}\n" for n in range(count))


def distinct_sentences(path: Path, count: int, longest: int = 16) -> Iterator[str]:
    """Sentences of a grammar, whose rules are drawn evenly. It must have enough of them."""
    grammar, choose, seen = read_grammar(path), random.Random(0).choice, set[int]()
    choices: dict[int, list[tuple[int, ...]]] = {}
    for lhs, rhs in grammar.rules:
        choices.setdefault(lhs, []).append(rhs[::-1])
    while len(seen) < count:
        words, stack = list[int](), [START]
        while stack and len(words) + len(stack) <= longest:
            if (symbol := stack.pop()) < 0:
                words.append(~symbol)
            else:
                stack += choose(choices[symbol])
        if words and not stack and (key := hash(tuple(words))) not in seen:
            seen.add(key)
            yield " ".join([grammar.words[word] for word in words]) + "\n"
