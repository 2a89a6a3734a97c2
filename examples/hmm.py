"""A hidden Markov model. The length of a sequence is given, as is usual, and not modelled."""

from lcparse.program import Family, SequenceProgram, Switch, emit, more, tabled


class HMM:
    def __init__(self, states, symbols):
        self.start = start = Switch("start", states)
        self.move = move = Family("move", states)
        self.show = show = Family("show", symbols)

        @tabled
        def chain(state):
            emit(show[state])
            if more():
                chain(move[state]())

        self.model = SequenceProgram(lambda: chain(start()))


def casino():
    """Now and then the house changes to a die that favours six."""
    hmm = HMM(["fair", "loaded"], "123456")
    hmm.move["fair"].probs = [0.95, 0.05]
    hmm.move["loaded"].probs = [0.1, 0.9]
    hmm.show["loaded"].probs = [0.1] * 5 + [0.5]
    return hmm


if __name__ == "__main__":
    (rolls,) = casino().model.sample(length=100_000)
    hmm = HMM("AB", "123456")
    hmm.model.learn([rolls])
    print(hmm.move, hmm.show, sep="\n")
    path = [goal.arguments[0] for goal in hmm.model.best(rolls[:90]).subgoals[1:]]
    print("".join(rolls[:90]), "".join(path), sep="\n")
