"""Linkage of two loci, on a pedigree of two grandparents, their son, his wife and two children.

One model is written twice. Elston and Stewart go person by person, which suits many people and few
loci. Lander and Green go locus by locus, which suits few people and many loci.
What is seen of a person at a locus is how many copies of allele 1 they have.
"""

from lcparse.program import Family, SequenceProgram, Switch, emit, tabled

LOCI, CHILDREN = 2, 2
PEOPLE = 4 + CHILDREN

allele = Family("allele", [0, 1], {0: [0.6, 0.4], 1: [0.5, 0.5]}, fixed=True)
strand = Switch("strand", [0, 1], fixed=True)  # which of a parent's two is copied first
crossover = Switch("crossover", [False, True])  # the recombination fraction


def shown(genome):
    for mine, other in zip(*genome, strict=True):
        emit(mine + other)
    return genome


@tabled
def gamete(genome):
    side, copied = strand(), []
    for locus in range(LOCI):
        side ^= locus > 0 and crossover()
        copied.append(genome[side][locus])
    return tuple(copied)


@tabled
def founder():
    return shown(tuple(tuple(allele[locus]() for locus in range(LOCI)) for _ in range(2)))


@tabled
def founder_gamete():
    return gamete(founder())


@tabled
def son():
    return shown((founder_gamete(), founder_gamete()))


@tabled
def child(father, mother):
    shown((gamete(father), gamete(mother)))


def by_person():
    father, mother = son(), founder()
    for _ in range(CHILDREN):
        child(father, mother)


@tabled
def typed(locus, sides):
    """Everyone at one locus, given which side each meiosis copies there."""

    def person(mine, other):
        emit(mine + other)
        return mine, other

    draw, side = allele[locus], iter(sides)
    grandfather, grandmother = person(draw(), draw()), person(draw(), draw())
    father = person(grandfather[next(side)], grandmother[next(side)])
    mother = person(draw(), draw())
    for _ in range(CHILDREN):
        person(father[next(side)], mother[next(side)])


@tabled
def onwards(locus, sides):
    typed(locus, sides)
    if locus + 1 < LOCI:
        onwards(locus + 1, tuple(side ^ crossover() for side in sides))


def by_locus():
    onwards(0, tuple(strand() for _ in range(2 + 2 * CHILDREN)))


elston_stewart, lander_green = SequenceProgram(by_person), SequenceProgram(by_locus)


def transposed(family):
    """An observation by person, as one by locus."""
    return [family[person * LOCI + locus] for locus in range(LOCI) for person in range(PEOPLE)]


def estimates(n=5000):
    """For each order, the fraction that it learns from families of 0.1, and its log-likelihood."""
    crossover.probs = [0.9, 0.1]
    families = elston_stewart.sample(n)
    for model, data in (elston_stewart, families), (lander_green, map(transposed, families)):
        crossover.probs = [0.7, 0.3]
        training = model.learn(data, tolerance=1e-6)
        yield crossover.probs[True], training.log_likelihood[-1]


if __name__ == "__main__":
    for name, found in zip(["Elston-Stewart", "Lander-Green"], estimates(), strict=True):
        print("{}: recombination {:.4f}, log-likelihood {:.4f}".format(name, *found))
