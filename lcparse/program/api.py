"""Programs as users call them."""

from __future__ import annotations

import inspect
import math
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from numbers import Integral
from typing import Any, ClassVar, Self, Unpack

import numpy as np

from lcparse.arrays import Floats, ints
from lcparse.errors import InputError
from lcparse.formats.model_file import Stored
from lcparse.learn.progress import Callback, Training
from lcparse.learn.settings import Options, Scheduler, Settings
from lcparse.model.base import Model
from lcparse.model.data import Dataset, Failure, Outcome, Scores
from lcparse.model.fitting import fit, training_job
from lcparse.model.forests import score
from lcparse.model.listing import Shown, SwitchList, list_switches
from lcparse.program import saving
from lcparse.program.definition import ProgramInTraining, TabledProgram, impossible
from lcparse.program.equivalence import Characters, Vocabulary
from lcparse.program.explanation_graph import ExplanationGraph
from lcparse.program.explanations import Choice, Explanation, LabelledForest, Subgoal
from lcparse.program.forests import ForestBuilder, Query
from lcparse.program.posterior import ProgramPosterior
from lcparse.program.primitives import untabled
from lcparse.program.runner import Call
from lcparse.program.sampling import Sampler, seed_for
from lcparse.program.switches import Switch
from lcparse.program.tabling import SubgoalTable
from lcparse.run.choice import backend_for

# Both defaults are rules of thumb, with no recorded tuning.
LIMIT = 3_000_000  # steps of Python in a search, which take some seconds
NOISE = 0.5  # the standard deviation of the noise in the log-probabilities of unset switches


def _as_list(name: str, items: Any) -> list[Any]:
    if not isinstance(items, Iterable):
        raise InputError(f"`{name}` must be a list, with an item for each observation")
    return list(items)


def _require_whole_number(name: str, value: Any) -> None:
    if not (value is None or (isinstance(value, Integral) and int(value) >= 0)):
        cause = f"`{name}` must be a whole number from 0 up, not {reprlib.repr(value)}"
        raise InputError(f"{cause}; arguments of the program go in `given=`")


def _log_probs(
    forests: ForestBuilder, queries: list[Query], threads: int | None, scheduler: Scheduler | None
) -> Floats:
    with backend_for(threads, scheduler) as backend:
        return score(TabledProgram(forests, backend), queries, backend).log_probs


class Program(Model[Any, Explanation]):
    """A model whose observation is the result of a function.

    In every method, `given` holds the arguments of that function: one value, or a tuple of several.
    If runs can fail, every probability is conditional on success.

    The probabilities live in the switches, so `fit` changes those and returns the same program.
    `show` and `save` cover the switches that its searches have met so far.

    Parameters
    ----------
    main : function
        It draws from switches, calls tabled functions, and returns the observation.
    limit : int
        The most steps of Python that a search, or one sample, may take.

    Examples
    --------
    >>> from lcparse.program import Switch
    >>> coin = Switch("coin", [0, 1])
    >>> Program(lambda: coin() + coin()).prob(1)
    0.5
    """

    description: ClassVar[str] = "a program"
    _emits: ClassVar[bool] = False

    def __init__(self, main: Callable[..., Any], *, limit: int = LIMIT) -> None:
        if not callable(main):
            raise InputError("a program is made of a function: write Program(f), not Program(f())")
        self.main, self.limit = untabled(main), limit
        self._last_builder: ForestBuilder | None = None
        self._met: dict[Switch, int] = {}  # only the keys matter

    def _call(self, given: Any) -> Call:
        arguments = tuple(given) if isinstance(given, tuple | list) else (given,)
        return Call(self.main, arguments)

    def _check_calls(self, calls: Iterable[Call]) -> None:
        signature = inspect.signature(self.main)
        for call in calls:
            try:
                signature.bind(*call.arguments)
            except TypeError as error:
                raise InputError(
                    f"{call} cannot be called ({error}). Its arguments are `given`, where a tuple "
                    "or a list stands for several; to pass one tuple, write (that,)"
                ) from None

    def _query(self, seen: Any, given: Any) -> Query:
        return self._queries([seen], [given])[0]

    def _observation(self, seen: Any) -> Any:
        seen = seen.tolist() if isinstance(seen, np.ndarray) else seen
        return tuple(seen) if isinstance(seen, list) else seen

    def _queries(self, data: Iterable[Any], given: Any) -> list[Query]:
        if self._emits and isinstance(data, str):
            raise InputError("the data are a list of sequences; to give just one, write [that]")
        data = _as_list("data", data)
        if isinstance(given, str | bytes | frozenset) or not isinstance(given, Iterable):
            calls = [self._call(() if given is None else given)] * len(data)
        elif len(calls := list(map(self._call, given))) != len(data):
            cause = f"there are {len(data)} observations, but {len(calls)} are `given`"
            raise InputError(f"{cause}; give a list with an item for each, or one number or string")
        queries = list(map(Query, calls, map(self._observation, data)))
        try:
            hash(tuple(queries))
        except TypeError:
            raise InputError("observations and arguments must be hashable, like tuples") from None
        return queries

    def _counted(self, data: Iterable[Any], given: Any) -> Dataset[Query]:
        """The queries with their counts, leaving out those whose count is 0."""
        queries = self._queries(data, given)
        _, times, lines, *_ = self.dataset(data if isinstance(data, Mapping) else queries)
        if not len(seen := np.flatnonzero(times)):
            raise InputError("there are no observations")
        return Dataset([queries[index] for index in seen.tolist()], times[seen], lines[seen])

    def _forests(self, queries: list[Query], whole: bool = False) -> ForestBuilder:
        """A builder with the rules that these queries need. The last one is kept for reuse."""
        calls = dict.fromkeys(query.call for query in queries)
        # It is put back only at the end, since an error would leave its table half made.
        builder, self._last_builder = self._last_builder, None
        if builder and calls.keys() <= builder.table.roots.keys():
            table = builder.table
        else:
            self._check_calls(calls)
            builder, table = None, SubgoalTable(calls, self.limit)
        longest = max(len(query.seen) for query in queries) if self._emits else math.inf
        grown = table.grow(longest, whole)
        self._check_emits(bool(table.tokens) or table.asks_length)
        if grown or builder is None:
            builder = ForestBuilder(table, self._emits)
            self._met |= table.first_outcome
        self._last_builder = builder
        return builder

    def _prepared(self, queries: list[Query]) -> tuple[ForestBuilder, list[Query]]:
        """The rules that some queries need, and the queries with text as the program spells it."""
        forests = self._forests(queries)
        if not self._emits:
            roots, calls = forests.table.roots, {query.call for query in queries}
            results = {call: Vocabulary(roots[call].answers) for call in calls}
            return forests, [Query(call, results[call].value(seen)) for call, seen in queries]
        symbols = set(chain.from_iterable(query.seen for query in queries)) - {None}
        if symbols <= forests.table.tokens.keys():
            return forests, queries
        respell = Vocabulary(forests.table.tokens).sequence
        respelled = [Query(call, respell(seen)) for call, seen in queries]
        return self._forests(respelled), respelled  # a string's length may have changed

    def _check_emits(self, emits: bool) -> None:
        if emits and not self._emits:
            raise InputError("this program emits a sequence, so make it a SequenceProgram")

    def score(
        self,
        data: Iterable[Any],
        given: Any = None,
        *,
        threads: int | None = None,
        scheduler: Scheduler | None = None,
    ) -> Scores:
        """As `Model.score`, with the arguments that are `given` as for `fit`."""
        if not (queries := self._queries(data, given)):
            return Scores(np.zeros(0), [])
        forests, respelled = self._prepared(queries)
        log_probs = _log_probs(forests, respelled, threads, scheduler)
        failed = np.flatnonzero(log_probs == -np.inf).tolist()
        failures = [Failure(queries[i].seen, impossible(forests, respelled[i])) for i in failed]
        return Scores(log_probs, failures)

    def log_probs(
        self, data: Iterable[Any], given: Any = None, *, threads: int | None = None
    ) -> Floats:
        """The log-probability of each observation, much faster than one by one."""
        if not (queries := self._queries(data, given)):
            return np.zeros(0)
        return _log_probs(*self._prepared(queries), threads, None)

    def log_prob(self, seen: Any, given: Any = ()) -> float:
        """The log-probability of one observation, over all its explanations."""
        return float(self.log_probs([seen], [given])[0])

    def prob(self, seen: Any, given: Any = ()) -> float:
        """The probability of one observation, over all its explanations."""
        return math.exp(self.log_prob(seen, given))

    def success(self, given: Any = (), *, length: int | None = None) -> float:
        """The probability that a run ends and does not fail. `more()` needs a `length`."""
        _require_whole_number("length", length)
        query = self._query((None,) * (length or 0), given)
        forests = self._forests([query], whole=True)
        if forests.table.asks_length == (length is None):
            raise InputError("give a `length` if the program asks more(), and only then")
        return math.exp(TabledProgram(forests, backend_for()).log_success(query))

    def posterior(self, seen: Any, given: Any = ()) -> ProgramPosterior:
        """The distribution over one observation's explanations. Its marginals are of subgoals."""
        asked = self._query(seen, given)
        forests, (query,) = self._prepared([asked])
        return ProgramPosterior(forests, query, asked)

    def _possible(self, seen: Any, given: Any) -> ProgramPosterior:
        if reason := (posterior := self.posterior(seen, given)).reason:
            raise InputError(reason)
        return posterior

    def best(self, seen: Any, given: Any = ()) -> Explanation | None:
        """The most probable explanation, or None if the observation is impossible."""
        return self.posterior(seen, given).best()

    def explanations(
        self, seen: Any, k: int | None = None, given: Any = ()
    ) -> Iterator[Explanation]:
        """The `k` best explanations, or all, which may have no end. They are found lazily."""
        _require_whole_number("k", k)
        return self.posterior(seen, given).kbest(k)

    def sample_explanations(
        self, seen: Any, n: int = 1, given: Any = (), *, seed: int = 0
    ) -> list[Explanation]:
        """Explanations, each drawn with its probability given the observation.

        Different observations get independent draws from one `seed`.
        """
        _require_whole_number("n", n)
        return self._possible(seen, given).sample(n, seed=seed)

    def posteriors(self, seen: Any, given: Any = ()) -> dict[Subgoal, float]:
        """The probability that each subgoal occurs at least once, given the observation."""
        return self._possible(seen, given).marginals()

    def subgoal_counts(self, seen: Any, given: Any = ()) -> dict[Subgoal, float]:
        """How often each subgoal is expected to occur, given the observation."""
        return self._possible(seen, given).explanations.subgoal_counts()

    def counts(self, seen: Any, given: Any = ()) -> dict[Choice, float]:
        """How often each choice is expected to be made, given the observation."""
        return self._possible(seen, given).explanations.choice_counts()

    def graph(self, seen: Any, given: Any = ()) -> ExplanationGraph:
        """The explanation graph, to print as formulas or to draw."""
        forests, (query,) = self._prepared([self._query(seen, given)])
        return ExplanationGraph(LabelledForest(forests, query))

    def sample(
        self, n: int = 1, given: Any = (), *, length: int | None = None, seed: int = 0
    ) -> list[Any]:
        """Observations of `n` runs that succeed. Given a `length`, sequences have just that.

        Different arguments and lengths get independent draws from one `seed`.
        """
        _require_whole_number("n", n)
        _require_whole_number("length", length)
        if length is not None and not self._emits:
            raise InputError("only a SequenceProgram has a `length`")
        self._check_calls([call := self._call(given)])
        question = call.arguments if length is None else (*call.arguments, length)
        sampler = Sampler(seed_for(seed, *question), length, self.limit)
        runs = [sampler.sample(call) for _ in range(n)]
        self._check_emits(any(emitted for _, emitted in runs))
        return [emitted if self._emits else result for result, emitted in runs]

    def fit(
        self,
        data: Iterable[Any],
        given: Any = None,
        *,
        held_out: Iterable[Any] | None = None,
        held_out_given: Any = None,
        capped_at: int | None = None,
        noise: float = NOISE,
        callback: Callback | None = None,
        **options: Unpack[Options],
    ) -> Self:
        """Set the switches to fit some observations, by EM.

        Parameters
        ----------
        data : list or dict
            The observations. A dict gives the count of each.
        given : list, number or str, optional
            The arguments for each observation, or one number or string for all.
        held_out, held_out_given : optional
            Other observations, with their arguments. The step that does best on them is kept.
        capped_at : None
            A program refuses it. Use `require` to say which observations could be seen.
        noise : float
            Switches that were never set start this far from uniform, since EM cannot separate
            hidden states that start out alike.
        callback : Callback, optional
            Is told of the progress.
        **options
            The fields of `Settings`, such as `method` and `iterations`. The default prior is 0.

        Returns
        -------
        Program
            This program, whose `training` is the record of the run.
        """
        settings = Settings(**options)
        if not 0 <= noise <= 10:
            raise InputError(f"noise must be from 0 to 10, not {noise}")
        if held_out is not None and given is not None and held_out_given is None:
            raise InputError("the data have `given`, so `held_out` needs `held_out_given`")
        if held_out is None and held_out_given is not None:
            raise InputError("`held_out_given` goes with `held_out`, which is missing")
        with training_job(settings, callback) as job:
            with job.training.timing("parse"):
                seen = self._counted(data, given)
                unseen = None if held_out is None else self._counted(held_out, held_out_given)
                both = [*seen.observations, *(unseen.observations if unseen else ())]
                forests, both = self._prepared(both)
            count = len(seen.observations)
            seen = seen._replace(observations=both[:count])
            unseen = unseen and unseen._replace(observations=both[count:])
            fit(ProgramInTraining(forests, job, noise), seen, job, unseen, capped_at)
        self.training = job.training
        return self

    def learn(self, data: Iterable[Any], given: Any = None, **options: Any) -> Training:
        """As `fit`, but the result is the record of the run."""
        training = self.fit(data, given, **options).training
        assert training is not None
        return training

    def _switches(self) -> list[Switch]:
        """The switches met so far, or else those that a search with no arguments meets."""
        if not self._met:
            self._forests([self._query((), ())])
        return list(self._met)

    def _shown(self, top: int | None, symbols: Sequence[str]) -> Iterator[Shown]:
        """The `symbols` are names of switches or of families."""
        switches = self._switches()
        outcomes = [
            Outcome(switch.name, repr(outcome), (switch.family or switch).name)
            for switch in switches
            for outcome in switch.outcomes
        ]
        numbers = np.arange(len(switches)).repeat(ints([len(s.outcomes) for s in switches]))
        probs = np.concatenate([np.zeros(0), *(switch.parameters.probs for switch in switches)])
        listed = SwitchList(np.arange(len(outcomes)), numbers, probs)
        return list_switches(listed, outcomes.__getitem__, top, symbols)

    def stored(self) -> Stored:
        return saving.stored(saving.owners(self._switches()))


class SequenceProgram(Program):
    """A model whose observation is the sequence that `main` emits.

    Any iterable is a sequence, and a string is its characters. None is a symbol that is missing.
    """

    _emits = True

    def _observation(self, seen: Any) -> tuple[Any, ...]:
        if not isinstance(seen, Iterable) or isinstance(seen, set | frozenset):
            raise InputError(f"an observation is a sequence of symbols, and {seen!r} is not")
        if isinstance(seen, str):
            return Characters(seen)
        return tuple(seen.tolist() if isinstance(seen, np.ndarray) else seen)
