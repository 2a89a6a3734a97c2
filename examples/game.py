"""Tug of war. Each player pulls with a hidden strength, and only the winning team is seen."""

from itertools import combinations

from lcparse.program import Family, Program, tabled

TRUTH = {"north": 0.9, "east": 0.6, "south": 0.4, "west": 0.1}  # the chance of pulling hard


def odds(lead):
    return [1 / (1 + 4**-lead), 1 / (1 + 4**lead)]


strength = Family("strength", [0, 1])
winner = Family("winner", ["left", "right"], odds, fixed=True)


@tabled
def pull(team):
    return strength[team[0]]() + pull(team[1:]) if team else 0


def match(left, right):
    return winner[pull(left) - pull(right)]()


model = Program(match)


def recovered(rounds=3000):
    """Each player's chance of pulling hard, learned from matches of teams of one and of two."""
    for player, p in TRUTH.items():
        strength[player].probs = [1 - p, p]
    teams = [team for size in (1, 2) for team in combinations(TRUTH, size)]
    pairs = [(a, b) for a, b in combinations(teams, 2) if not set(a) & set(b)]
    results = [won for s, pair in enumerate(pairs) for won in model.sample(rounds, pair, seed=s)]
    for player in TRUTH:
        strength[player].probs = [0.5, 0.5]
    model.learn(results, given=[pair for pair in pairs for _ in range(rounds)])
    return {player: strength[player].probs[1] for player in TRUTH}


if __name__ == "__main__":
    print(recovered())
    print("After an upset:", model.posteriors("left", given=(("west",), ("north",))))
