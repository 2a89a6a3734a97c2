"""Blood types. Two genes are drawn, and only the type is seen."""

from lcparse.program import Program, Switch

gene = Switch("gene", "abo")


def blood_type():
    genes = {gene(), gene()} - {"o"}
    return "".join(sorted(genes)).upper() or "O"


model = Program(blood_type)


def recovered(n=100_000):
    """The frequencies that are learned from samples of (0.3, 0.3, 0.4)."""
    gene.probs = [0.3, 0.3, 0.4]
    people = model.sample(n)
    gene.probs = [0.1, 0.1, 0.8]
    model.learn(people)
    return gene.probs


if __name__ == "__main__":
    print(recovered())
    print(model.graph("A"))
    print(model.best("A"))
