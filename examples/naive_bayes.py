"""Naive Bayes with a hidden class: voters of unknown parties, some of whose votes are missing."""

import random

from lcparse.program import Family, SequenceProgram, Switch, emit

BILLS = 8


def naive_bayes(classes):
    party = Switch("party", range(classes))
    vote = Family("vote", "yn")

    def voter():
        own = party()
        for bill in range(BILLS):
            emit(vote[own, bill])
        return own

    return SequenceProgram(voter), party, vote


def ballots(n=2000):
    """From two parties of 30% and 70%, with a tenth of the votes lost."""
    model, party, vote = naive_bayes(2)
    party.probs = [0.3, 0.7]
    for bill in range(BILLS):
        vote[bill % 2, bill].probs = [0.9, 0.1]
        vote[1 - bill % 2, bill].probs = [0.2, 0.8]
    chance = random.Random(0).random
    return [[None if chance() < 0.1 else v for v in votes] for votes in model.sample(n)]


if __name__ == "__main__":
    data = ballots()
    for classes in (1, 3, 2):
        model, party, _ = naive_bayes(classes)
        print(f"{classes} classes: BIC {model.learn(data, restarts=2).bic:.1f}")
    print(party)
    print(data[0], model.posteriors(data[0]))
