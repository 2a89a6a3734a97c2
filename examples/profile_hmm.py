"""A profile HMM of a protein family. Usage: profile_hmm.py DATA/zf-c2h2"""

import math
import sys
from pathlib import Path

from lcparse.program import Family, SequenceProgram, emit, tabled

ACIDS = "ACDEFGHIKLMNPQRSTVWY"


def profile(columns):
    def moves(key):
        return ["match", "insert", "delete"] if key[1] < columns else ["end", "insert"]

    def usual(key):
        return [0.9, 0.05, 0.05] if key[1] < columns else [0.95, 0.05]

    move = Family("move", moves, usual)
    # All inserts draw from one background.
    acid = Family("acid", ACIDS, tie=lambda key: key if key[0] == "match" else "background")

    @tabled
    def state(kind, column):
        if kind in ("match", "insert"):
            emit(acid[kind, column])
        following = move[kind, column]()
        if following != "end":
            state(following, column + (following != "insert"))

    return SequenceProgram(lambda: state("begin", 0)), acid


def read_fasta(path):
    return ["".join(record.splitlines()[1:]) for record in Path(path).read_text().split(">")[1:]]


def perplexity(model, proteins):
    return math.exp(-model.log_probs(proteins).sum() / sum(len(one) + 1 for one in proteins))


def consensus(acid, columns):
    """Each column's likeliest acid, in capitals where it has over half the probability."""
    tops = [max(acid["match", c + 1].probs.items(), key=lambda x: x[1]) for c in range(columns)]
    return "".join(letter if p > 0.5 else letter.lower() for letter, p in tops)


def aligned(model, protein):
    """Matches in capitals, inserts in small letters, and deletions as dashes."""
    letters, row = iter(protein), ""
    for kind, _ in (goal.arguments for goal in model.best(protein).subgoals[2:]):
        row += (
            "-" if kind == "delete" else next(letters) if kind == "match" else next(letters).lower()
        )
    return row


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    train, test = (read_fasta(Path(sys.argv[1]) / f"{part}.fasta") for part in ("train", "test"))
    model, acid = profile(23)
    model.learn(train, prior=0.5, noise=0)
    print(consensus(acid, 23), f"test perplexity {perplexity(model, test):.3f}")
    print(*(aligned(model, protein) for protein in test[:5]), sep="\n")
