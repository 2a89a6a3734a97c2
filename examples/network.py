"""A singly connected Bayesian network. The subgoals are Pearl's messages, so cost is linear."""

import random
from itertools import product

from lcparse.program import Family, SequenceProgram, emit, tabled

ALARM = {
    "burglary": (),
    "earthquake": (),
    "alarm": ("burglary", "earthquake"),
    "radio": ("earthquake",),
    "john": ("alarm",),
    "mary": ("alarm",),
}
ALARM_CHANCES = {  # of the value 1, for the parents' values in counting order
    "burglary": [0.01],
    "earthquake": [0.02],
    "alarm": [0.001, 0.29, 0.94, 0.95],
    "radio": [0.0001, 0.9],
    "john": [0.05, 0.9],
    "mary": [0.01, 0.7],
}


class Network:
    """`parents` gives each variable's parents. All variables take `values` values, from 0."""

    def __init__(self, parents, values=2):
        self.parents, self.values = parents, values
        self.table = table = Family("table", range(values))
        self.children = children = {name: [] for name in parents}
        for name, own in parents.items():
            for parent in own:
                children[parent].append(name)

        @tabled
        def drawn(name, source, known):
            """A variable's value, after all that lies beyond its parents other than `source`."""
            given = [known if p == source else visit(p, name, None) for p in parents[name]]
            value = table[name, *given]()
            emit((name, value))
            return value

        @tabled
        def visit(name, source, known):
            """Draw all that lies beyond the neighbour `source`. A parent's value is `known`."""
            value = drawn(name, source, known)
            for child in children[name]:
                if child != source:
                    visit(child, name, value)
            return value if source in children[name] else None

        self.model = SequenceProgram(lambda: visit(next(iter(parents)), None, None))
        self.order = [name for name, _ in self.model.sample()[0]]

    def rows(self, name):
        """The switches of a variable, for its parents' values in counting order."""
        cases = product(range(self.values), repeat=len(self.parents[name]))
        return [self.table[name, *given] for given in cases]

    def observation(self, evidence):
        return [(name, evidence[name]) if name in evidence else None for name in self.order]

    def marginals(self, evidence):
        """The distribution of every variable given a dict of values, all from one pass."""
        counts = self.model.counts(self.observation(evidence))
        return {
            name: [
                sum(counts.get((switch, value), 0) for switch in self.rows(name))
                for value in range(self.values)
            ]
            for name in self.parents
        }


def alarm():
    network = Network(ALARM)
    for name, chances in ALARM_CHANCES.items():
        for switch, chance in zip(network.rows(name), chances, strict=True):
            switch.probs = [1 - chance, chance]
    return network


def random_network(size, values=2, seed=0):
    """Each variable is a parent or a child of an earlier one, and has at most two parents."""
    chance, parents = random.Random(seed), {"v0": ()}
    for v in range(1, size):
        name, other = f"v{v}", f"v{chance.randrange(v)}"
        parents[name] = () if len(parents[other]) < 2 and chance.random() < 0.5 else (other,)
        parents[other] += () if parents[name] else (name,)
    network = Network(parents, values)
    for name in parents:
        for switch in network.rows(name):
            masses = [chance.expovariate(1) for _ in range(values)]
            switch.probs = [mass / sum(masses) for mass in masses]
    return network


if __name__ == "__main__":
    for name, (_, yes) in alarm().marginals({"john": 1, "mary": 1, "radio": 0}).items():
        print(f"P({name} | both call, no news) = {yes:.4f}")
