"""The methods of learning. Each yields the steps after a given one, without end.

Given one of its own steps, and `random` as it then stood, a method goes on as if it had not paused.
"""

import math
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from lcparse.arrays import Bools, Floats, log, ratio
from lcparse.forest.switches import FIXED, Switches
from lcparse.learn.objective import Objective, Step
from lcparse.learn.settings import Settings

Random = np.random.Generator
Method = Callable[[Objective, Step, Settings, Random], Iterator[Step]]

_PLAIN_STEPS = 3  # EM's first steps are long, and tell little of the next ones
_OVERSHOOT = 0.3
_FARTHEST = 1.0  # from EM's own step, in the logarithm of any probability
_FORGETTING = 0.6  # online EM's k-th update has the weight (k + 2) to the minus this
_COOLING_STEPS = 30
_JITTER = 0.05
_BEGUN = {"begun": True}

# Leaving a saddle point. On small symmetric grammars a trial passes the saddle point within 7
# steps, and 3 trials in 4 find the best maximum within 15.
_TIE = 1e-9  # the relative difference that rounding leaves between symmetric probabilities
_IN_USE = 1e-3  # an expected count
_TRIALS, _TRIAL_STEPS = 8, 15
_MIN_PATIENCE, _PATIENCE_PER_SHARE = 3, 100  # steps for a trial to pass the saddle point
_MOSTLY_TIED = 0.25  # the share at which all trials are made, even if the first one fails


def plain(objective: Objective, step: Step, settings: Settings, random: Random) -> Iterator[Step]:
    while True:
        yield (step := objective.improve(step))


def _log_ratio(top: Floats, bottom: Floats) -> Floats:
    return log(np.where((top > 0) & (bottom > 0), ratio(top, bottom), 1))


def accelerated(
    objective: Objective, step: Step, settings: Settings, random: Random
) -> Iterator[Step]:
    """EM with Nesterov's momentum. Where `M` is EM's update, and in logarithms,

        p[k+1] = M(p[k]) + k / (k + 2) · (M(p[k]) − M(p[k−1])) + OVERSHOOT · (M(p[k]) − p[k])

    A step must gain at least what EM's own is sure to. If not, EM's is taken and `k` is halved.
    """
    carried = step.carried or {}
    k, before = carried.get("k", -_PLAIN_STEPS), carried.get("before", step.switches.probs)
    while True:
        if step.critical:
            k, step = -_PLAIN_STEPS, objective.improve(step)
            yield step._replace(carried={"k": k, "before": before})
            continue
        k, target = k + 1, step.switches.updated(step.counts)
        leap = None
        if k > 0:
            own = _log_ratio(target.probs, step.switches.probs)
            push = k / (k + 2) * _log_ratio(target.probs, before) + _OVERSHOOT * own
            push = np.exp(push.clip(-_FARTHEST, _FARTHEST))
            leap = objective.measure(target.normalised(target.probs * push))
            sure = max(float(((step.counts + target.prior) * own).sum()), 0)
            if leap.critical or not leap.objective - step.objective >= sure:
                k, leap = k // 2, None
        before, step = target.probs, leap or objective.improve(step)
        yield step._replace(carried={"k": k, "before": before})


def escaping(
    objective: Objective, step: Step, settings: Settings, random: Random
) -> Iterator[Step]:
    """`accelerated`, which tries to leave a saddle point before it lets a run stop there."""
    while True:
        for after in accelerated(objective, step, settings, random):
            ends = settings.iterations is None and _converged(step, after, settings)
            higher = _escape(objective, after, settings, random) if ends else None
            yield (step := higher or after)
            if higher:
                break


def _converged(last: Step, step: Step, settings: Settings) -> bool:
    gain = step.objective - last.objective
    return not last.critical and settings.stops(step.log_likelihood, gain)


def _tied(step: Step) -> Bools:
    """The outcomes in use whose probability is also that of another."""
    probs = step.switches.probs
    (used,) = np.nonzero((step.switches.switch != FIXED) & (step.counts > _IN_USE) & (probs < 1))
    used = used[probs[used].argsort()]
    same = np.diff(probs[used]) <= _TIE * probs[used[1:]]
    tied = np.zeros(len(probs), np.bool_)
    tied[used[1:][same]] = tied[used[:-1][same]] = True
    return tied


def _escape(objective: Objective, end: Step, settings: Settings, random: Random) -> Step | None:
    """A step that is clearly higher than the `end` of a run, if breaking its ties finds one.

    EM keeps every symmetry of its start, so symbols that begin alike end with tied probabilities.
    Such a saddle point is often too flat for a little noise to leave, so the tied outcomes are
    drawn again. Most grammars have a few ties by chance, such as the words that were seen once, so
    the effort is in proportion to the share of the expected counts that is tied.
    """
    tied = _tied(end)
    if end.critical or not tied.any():
        return None
    share = end.counts[tied].sum() / end.counts[end.switches.switch != FIXED].sum()
    patience = _MIN_PATIENCE + _PATIENCE_PER_SHARE * share

    def is_higher(step: Step) -> bool:
        return not settings.stops(
            end.log_likelihood, (step.objective - end.objective) / _TRIAL_STEPS
        )

    def trial() -> Step:
        noise = np.where(tied, random.exponential(size=len(tied)), 1)
        last = objective.measure(end.switches.normalised(end.switches.probs * noise))
        for taken, step in enumerate(accelerated(objective, last, settings, random), 1):
            enough = _TRIAL_STEPS if is_higher(step) else patience
            if taken >= enough or _converged(last, step, settings):
                break
            last = step
        return step

    best = trial()
    if is_higher(best) or share > _MOSTLY_TIED:
        best = max([best, *(trial() for _ in range(_TRIALS - 1))], key=lambda one: one.objective)
    return best if best.objective > end.objective and is_higher(best) else None


def viterbi(objective: Objective, step: Step, settings: Settings, random: Random) -> Iterator[Step]:
    """Count only each observation's best derivation, whose probability the objective then holds."""
    switches, counts = step.switches, step.counts
    if warming := not step.carried:
        counts = objective.expect(switches.probs, best=True).counts
    while True:
        switches = switches.updated(counts)
        log_probs, counts = objective.expect(switches.probs, best=True)
        best = objective.total(log_probs) + switches.log_prior()
        step = objective.report(switches, counts)
        yield step._replace(objective=best, warming=warming, carried=_BEGUN)
        warming = False


def variational(
    objective: Objective, step: Step, settings: Settings, random: Random
) -> Iterator[Step]:
    """Variational Bayes. The posterior is Dirichlet, with `a = prior + counts` for each switch.

    Counts are found with the weights `exp(ψ(a) − ψ(Σ a))`. The free energy is the log-likelihood
    under those, less the posterior's divergence from the prior. A step holds the posterior mean.
    """
    from scipy.special import digamma, gammaln

    warming = not step.carried
    if step.critical and warming:
        step = objective.improve(step)
    switches, counts = step.switches, step.counts
    free = (switches.switch != FIXED) & (switches.prior > 0)
    switch, prior = np.unique(switches.switch[free], return_inverse=True)[1], switches.prior[free]

    def log_beta(a: Floats) -> float:
        return float(gammaln(a).sum() - gammaln(np.bincount(switch, a)).sum())

    while True:
        switches, posterior = switches.updated(counts), prior + counts[free]
        expected = digamma(posterior) - digamma(np.bincount(switch, posterior))[switch]
        divergence = log_beta(prior) - log_beta(posterior) + float((counts[free] * expected).sum())
        weights = switches.probs.copy()
        weights[free] = np.exp(expected) * (expected > -690)  # no denormal numbers
        log_probs, counts = objective.expect(weights)
        energy = objective.total(log_probs) - divergence
        step = objective.report(switches, counts)
        yield step._replace(objective=energy, free_energy=energy, warming=warming, carried=_BEGUN)
        warming = False


def online(objective: Objective, step: Step, settings: Settings, random: Random) -> Iterator[Step]:
    """Stepwise EM (Liang & Klein 2009). A step is one pass, with an update after each batch:

        counts += (k + 2)^−FORGETTING · (number of batches · the batch's counts − counts)

    The copies of a repeated observation are dealt evenly, so that each batch is like the whole.
    """
    carried = step.carried
    step = objective.improve(step) if step.critical and not carried else step
    data, switches, counts = objective.data, step.switches, step.counts
    size = int(np.clip(objective.seen, 1, settings.batches))
    rounds, over = np.divmod(data.times, size)
    order = carried["order"] if carried else random.permutation(len(over))
    starts = np.empty(len(over))
    starts[order] = over[order].cumsum() - over[order]
    batches = []
    for b in range(size):
        times = rounds + (over - (b - np.floor(starts)) % size).clip(0, 1)
        if len(members := np.flatnonzero(times)):
            batches.append(data._replace(times=times).select(members))
    k = carried["k"] if carried else 0
    while True:
        for b in random.permutation(len(batches)):
            switches = switches.updated(counts)
            seen = len(batches) * batches[b].expect(switches.probs).counts
            counts, k = counts + (k + 2) ** -_FORGETTING * (seen - counts), k + 1
        objective.passes += 1
        step = objective.report(switches.updated(counts), counts)
        yield step._replace(carried={"k": k, "order": order})


def annealed(
    objective: Objective, step: Step, settings: Settings, random: Random
) -> Iterator[Step]:
    """Deterministic annealing: counts under the weights `p^(1/T)` while `T` falls, and then EM.

    Heat makes hidden states alike, so each step adds a little noise that lets them part again.
    """
    steps = _COOLING_STEPS if settings.iterations is None else settings.iterations // 2
    powers = np.geomspace(1 / settings.temperature, 1, steps, endpoint=False)
    switches, carried = step.switches, step.carried or {"cooled": 0}
    for cooled, power in islice(enumerate(powers, 1), carried.get("cooled", steps), None):
        log_probs, counts = objective.expect(switches.probs**power)
        # Heated weights sum to more than one, so a cycle may have no finite sum.
        if math.isfinite(objective.total(log_probs) + counts.sum()):
            switches = switches.updated(counts * random.lognormal(0, _JITTER, len(counts)))
            yield objective.report(switches, counts)._replace(
                warming=True, carried={"cooled": cooled}
            )
    rest = accelerated if settings.iterations is None else plain
    start = objective.measure(switches) if "cooled" in carried else step
    for step in rest(objective, start, settings, random):
        yield step._replace(carried=step.carried or _BEGUN)


def drawn(switches: Switches, random: Random) -> Switches:
    """Probabilities drawn evenly at random. Zeros stay, unless a prior would lift them."""
    allowed = (switches.probs > 0) | (switches.prior > 0)
    return switches.normalised(random.exponential(size=len(allowed)) * allowed)


BY_NAME: dict[str, Method] = {
    "accelerated": escaping,
    "em": plain,
    "map": plain,
    "vb": variational,
    "viterbi": viterbi,
    "online": online,
    "anneal": annealed,
}
