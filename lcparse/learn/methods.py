"""The methods of learning: EM and its variants. Each yields the steps after a given one, for ever.

A method keeps its own state in each step's `carried`. Given one of its steps, and the random
generator as it was then, it goes on as if it had never paused. Checkpoints rely on that.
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

# Momentum. No tuning of these three values is on record. They affect the number of passes, but a
# step that they spoil is rejected.
_WARM_UP_STEPS = 3  # of plain EM, whose first steps are long and say little about the next ones
_OVERRELAXATION = 0.3  # the share of EM's own step that is added to it
_MAX_EXTRAPOLATION = 1.0  # beyond EM's own step, in the logarithm of any probability

# Stepwise EM gives its k-th update the weight (k + 2) to the minus this power. It converges for
# any power above 0.5 and up to 1, and a lower one forgets old counts faster.
_STEP_SIZE_POWER = 0.6

# Annealing. No tuning of these values is on record.
_COOLING_STEPS = 30
_ANNEALING_NOISE = 0.05  # the standard deviation of the noise in the logarithm of each count

_MIN_LOG_WEIGHT = -690  # about log(1e-300); smaller weights become zero, as denormals are slow

_STARTED = {"begun": True}  # `carried` by a method that has no other state

# Leaving a saddle point. On small symmetric grammars a trial passes the saddle point within 7
# steps, and 3 trials in 4 find the best maximum within 15.
_TIE_TOLERANCE = 1e-9  # the relative difference that rounding leaves between equal probabilities
_MIN_COUNT = 1e-3  # an outcome with a lower expected count is taken to be unused
_TRIALS = 8
_TRIAL_STEPS = 15
# A trial is given up if it has not passed the saddle point after this many steps, plus this many
# times the share of the expected counts that is tied.
_MIN_PATIENCE = 3
_PATIENCE_PER_SHARE = 100
_MOSTLY_TIED = 0.25  # above this share, all trials are made even if the first one fails


def plain(objective: Objective, step: Step, settings: Settings, random: Random) -> Iterator[Step]:
    """Plain EM: each probability becomes proportional to its expected count plus its prior."""
    while True:
        yield (step := objective.improve(step))


def _log_ratio(numerator: Floats, denominator: Floats) -> Floats:
    return log(np.where((numerator > 0) & (denominator > 0), ratio(numerator, denominator), 1))


def accelerated(
    objective: Objective, step: Step, settings: Settings, random: Random
) -> Iterator[Step]:
    """EM with Nesterov's momentum. Where `M` is EM's update, and in logarithms,

        p[k+1] = M(p[k]) + k / (k + 2) · (M(p[k]) − M(p[k−1])) + 0.3 · (M(p[k]) − p[k])

    The extrapolated step must gain at least EM's lower bound, which is the gain in the expected
    complete-data log-likelihood. If it does not, a plain EM step is taken and `k` is halved.
    """
    carried = step.carried or {}
    k, previous = carried.get("k", -_WARM_UP_STEPS), carried.get("before", step.switches.probs)
    while True:
        if step.critical:
            k, step = -_WARM_UP_STEPS, objective.improve(step)
            yield step._replace(carried={"k": k, "before": previous})
            continue
        k, target = k + 1, step.switches.updated(step.counts)
        extrapolated = None
        if k > 0:
            em_step = _log_ratio(target.probs, step.switches.probs)
            momentum = k / (k + 2) * _log_ratio(target.probs, previous) + _OVERRELAXATION * em_step
            momentum = np.exp(momentum.clip(-_MAX_EXTRAPOLATION, _MAX_EXTRAPOLATION))
            extrapolated = objective.measure(target.normalised(target.probs * momentum))
            lower_bound = max(float(((step.counts + target.prior) * em_step).sum()), 0)
            if extrapolated.critical or not extrapolated.objective - step.objective >= lower_bound:
                k, extrapolated = k // 2, None
        previous, step = target.probs, extrapolated or objective.improve(step)
        yield step._replace(carried={"k": k, "before": previous})


def escaping(
    objective: Objective, step: Step, settings: Settings, random: Random
) -> Iterator[Step]:
    """`accelerated`, which checks for a saddle point before it lets a run stop."""
    while True:
        for after in accelerated(objective, step, settings, random):
            would_stop = settings.iterations is None and _converged(step, after, settings)
            higher = _escape(objective, after, settings, random) if would_stop else None
            yield (step := higher or after)
            if higher:
                break


def _converged(last: Step, step: Step, settings: Settings) -> bool:
    gain = step.objective - last.objective
    return not last.critical and settings.stops(step.log_likelihood, gain)


def _tied(step: Step) -> Bools:
    """The outcomes in use whose probability is also that of another."""
    probs = step.switches.probs
    (used,) = np.nonzero((step.switches.switch != FIXED) & (step.counts > _MIN_COUNT) & (probs < 1))
    used = used[probs[used].argsort()]
    same = np.diff(probs[used]) <= _TIE_TOLERANCE * probs[used[1:]]
    tied = np.zeros(len(probs), np.bool_)
    tied[used[1:][same]] = tied[used[:-1][same]] = True
    return tied


def _escape(objective: Objective, end: Step, settings: Settings, random: Random) -> Step | None:
    """Break the ties at the `end` of a run. Return a clearly better step if that finds one.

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
    """Viterbi (hard) EM: the counts and the objective use only each best derivation."""
    switches, counts = step.switches, step.counts
    if warming := not step.carried:
        counts = objective.expect(switches.probs, best=True).counts
    while True:
        switches = switches.updated(counts)
        log_probs, counts = objective.expect(switches.probs, best=True)
        best = objective.total(log_probs) + switches.log_prior()
        step = objective.report(switches, counts)
        yield step._replace(objective=best, warming=warming, carried=_STARTED)
        warming = False


def variational(
    objective: Objective, step: Step, settings: Settings, random: Random
) -> Iterator[Step]:
    """Variational Bayes. The posterior is Dirichlet, with `a = prior + counts` for each switch.

    Counts are found with the weights `exp(ψ(a) − ψ(Σ a))`. The free energy is the log-likelihood
    under those, less the KL divergence of the posterior from the prior. The probabilities that a
    step reports are the posterior mean.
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
        weights[free] = np.exp(expected) * (expected > _MIN_LOG_WEIGHT)
        log_probs, counts = objective.expect(weights)
        energy = objective.total(log_probs) - divergence
        step = objective.report(switches, counts)
        yield step._replace(objective=energy, free_energy=energy, warming=warming, carried=_STARTED)
        warming = False


def online(objective: Objective, step: Step, settings: Settings, random: Random) -> Iterator[Step]:
    """Stepwise EM (Liang & Klein 2009). A step is one pass, with an update after each batch:

        counts += (k + 2)^−0.6 · (number of batches · the batch's counts − counts)

    The copies of a repeated observation are spread evenly over the batches, as cards are dealt,
    so that each batch resembles the whole corpus.
    """
    carried = step.carried
    step = objective.improve(step) if step.critical and not carried else step
    data, switches, counts = objective.data, step.switches, step.counts
    num_batches = int(np.clip(objective.seen, 1, settings.batches))
    per_batch, remainder = np.divmod(data.times, num_batches)
    order = carried["order"] if carried else random.permutation(len(remainder))
    starts = np.empty(len(remainder))
    starts[order] = remainder[order].cumsum() - remainder[order]
    batches = []
    for b in range(num_batches):
        times = per_batch + (remainder - (b - np.floor(starts)) % num_batches).clip(0, 1)
        if len(members := np.flatnonzero(times)):
            batches.append(data._replace(times=times).select(members))
    k = carried["k"] if carried else 0
    while True:
        for b in random.permutation(len(batches)):
            switches = switches.updated(counts)
            batch_counts = len(batches) * batches[b].expect(switches.probs).counts
            counts, k = counts + (k + 2) ** -_STEP_SIZE_POWER * (batch_counts - counts), k + 1
        objective.passes += 1
        step = objective.report(switches.updated(counts), counts)
        yield step._replace(carried={"k": k, "order": order})


def annealed(
    objective: Objective, step: Step, settings: Settings, random: Random
) -> Iterator[Step]:
    """Deterministic annealing: counts under the weights `p^(1/T)` while `T` falls, and then EM.

    A high temperature makes hidden states identical, so each step adds a little noise to the
    counts, which lets the states separate again as it falls.
    """
    steps = _COOLING_STEPS if settings.iterations is None else settings.iterations // 2
    powers = np.geomspace(1 / settings.temperature, 1, steps, endpoint=False)
    switches, carried = step.switches, step.carried or {"cooled": 0}
    for cooled, power in islice(enumerate(powers, 1), carried.get("cooled", steps), None):
        log_probs, counts = objective.expect(switches.probs**power)
        # Tempered weights sum to more than one, so a cycle may have no finite sum.
        if math.isfinite(objective.total(log_probs) + counts.sum()):
            switches = switches.updated(counts * random.lognormal(0, _ANNEALING_NOISE, len(counts)))
            yield objective.report(switches, counts)._replace(
                warming=True, carried={"cooled": cooled}
            )
    once_cool = accelerated if settings.iterations is None else plain
    start = objective.measure(switches) if "cooled" in carried else step
    for step in once_cool(objective, start, settings, random):
        yield step._replace(carried=step.carried or _STARTED)


def random_start(switches: Switches, random: Random) -> Switches:
    """Draw each switch from a flat Dirichlet. A zero stays zero unless its outcome has a prior."""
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
