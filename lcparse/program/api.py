"""Programs as users call them."""

import inspect
import math
import reprlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice
from numbers import Integral
from typing import Any, ClassVar, Unpack

import numpy as np

from lcparse.arrays import Floats
from lcparse.errors import InputError
from lcparse.learn.progress import Callback, Training
from lcparse.learn.settings import Options, Settings
from lcparse.program.equivalence import Characters, Vocabulary
from lcparse.program.explanation_graph import ExplanationGraph
from lcparse.program.explanations import Choice, Explanation, Explanations, LabelledForest, Subgoal
from lcparse.program.forests import ForestBuilder, Query
from lcparse.program.primitives import untabled
from lcparse.program.runner import Call
from lcparse.program.sampling import Sampler, seed_for
from lcparse.program.tabling import SubgoalTable
from lcparse.program.training import Observations, impossible, train
from lcparse.run.hosting import hosted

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


def _recounted(counts: Counter[Query], respelled: list[Query]) -> Counter[Query]:
    """The same counts for the first of some queries, of which several may now be equal."""
    if respelled[: len(counts)] == list(counts):
        return counts
    merged = Counter[Query]()
    for query, count in zip(respelled, counts.values(), strict=False):
        merged[query] += count
    return merged


class Program:
    """A model whose observation is the result of a function.

    In every method, `given` holds the arguments of that function: one value, or a tuple of several.
    If runs can fail, every probability is conditional on success.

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

    _emits: ClassVar[bool] = False

    def __init__(self, main: Callable[..., Any], *, limit: int = LIMIT) -> None:
        if not callable(main):
            raise InputError("a program is made of a function: write Program(f), not Program(f())")
        self.main, self.limit = untabled(main), limit
        self._last_builder: ForestBuilder | None = None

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
        query = Query(self._call(given), self._observation(seen))
        try:
            hash(query)
        except TypeError:
            raise InputError("observations and arguments must be hashable, like tuples") from None
        return query

    def _observation(self, seen: Any) -> Any:
        seen = seen.tolist() if isinstance(seen, np.ndarray) else seen
        return tuple(seen) if isinstance(seen, list) else seen

    def _queries(self, data: Iterable[Any], given: Any) -> list[Query]:
        if self._emits and isinstance(data, str):
            raise InputError("the data are a list of sequences; to give just one, write [that]")
        data = _as_list("data", data)
        if isinstance(given, str | bytes | frozenset) or not isinstance(given, Iterable):
            given = [() if given is None else given] * len(data)
        given = list(given)
        if len(given) != len(data):
            cause = f"there are {len(data)} observations, but {len(given)} are `given`"
            raise InputError(f"{cause}; give a list with an item for each, or one number or string")
        return list(map(self._query, data, given))

    def _counted(self, data: Iterable[Any], given: Any) -> Counter[Query]:
        """The distinct queries with their counts, leaving out those whose count is 0."""
        queries, counted = self._queries(data, given), Counter[Query]()
        if not isinstance(data, Mapping):
            return Counter(queries)
        for query, count in zip(queries, data.values(), strict=True):
            if not isinstance(count, int | float | np.number) or not 0 <= count < math.inf:
                raise InputError(f"{query.seen!r} cannot have been seen {count!r} times")
            counted.update({query: count})
        return +counted

    def _forests(self, queries: list[Query], whole: bool = False) -> ForestBuilder:
        """A builder with the rules that these queries need. The last one is kept for reuse."""
        calls = dict.fromkeys(query.call for query in queries)
        builder, self._last_builder = (
            self._last_builder,
            None,
        )  # an error would leave its table half made
        if builder and calls.keys() <= builder.table.roots.keys():
            table = builder.table
        else:
            self._check_calls(calls)
            builder, table = None, SubgoalTable(calls, self.limit)
        longest = max(len(query.seen) for query in queries) if self._emits else math.inf
        grown = table.grow(longest, whole)
        self._check_emits(bool(table.tokens) or table.asks_length)
        self._last_builder = (
            ForestBuilder(table, self._emits) if grown or builder is None else builder
        )
        return self._last_builder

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

    def log_probs(
        self, data: Iterable[Any], given: Any = None, *, threads: int | None = None
    ) -> Floats:
        """The log-probability of each observation, much faster than one by one."""
        if not (queries := self._queries(data, given)):
            return np.zeros(0)
        forests, queries = self._prepared(queries)
        observations = Observations(forests, threads)
        distinct, result = observations.data(Counter(queries))
        values = result.log_probs(forests.probs()) - observations.log_scales(distinct)
        by_query = dict(zip(distinct, values.tolist(), strict=True))
        return np.array([by_query[query] for query in queries])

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
        return math.exp(Observations(forests).log_successes([query])[0])

    def _explanations(self, seen: Any, given: Any, possible: bool = False) -> Explanations:
        forests, (query,) = self._prepared([self._query(seen, given)])
        result = Explanations(forests, query, float(Observations(forests).log_scales([query])[0]))
        if possible and not result.possible:
            raise InputError(impossible(forests, query))
        return result

    def best(self, seen: Any, given: Any = ()) -> Explanation | None:
        """The most probable explanation, or None if the observation is impossible."""
        return self._explanations(seen, given).best()

    def explanations(
        self, seen: Any, k: int | None = None, given: Any = ()
    ) -> Iterator[Explanation]:
        """The `k` best explanations, or all, which may have no end. They are found lazily."""
        _require_whole_number("k", k)
        return islice(self._explanations(seen, given).ranked(), k)

    def sample_explanations(
        self, seen: Any, n: int = 1, given: Any = (), *, seed: int = 0
    ) -> list[Explanation]:
        """Explanations, each drawn with its probability given the observation.

        Different observations get independent draws from one `seed`.
        """
        _require_whole_number("n", n)
        explanations, (call, seen) = self._explanations(seen, given, True), self._query(seen, given)
        random = np.random.default_rng(seed_for(seed, *call.arguments, seen))
        return list(islice(explanations.sampled(random), n))

    def posteriors(self, seen: Any, given: Any = ()) -> dict[Subgoal, float]:
        """The probability that each subgoal occurs at least once, given the observation."""
        return self._explanations(seen, given, True).posteriors()

    def subgoal_counts(self, seen: Any, given: Any = ()) -> dict[Subgoal, float]:
        """How often each subgoal is expected to occur, given the observation."""
        return self._explanations(seen, given, True).subgoal_counts()

    def counts(self, seen: Any, given: Any = ()) -> dict[Choice, float]:
        """How often each choice is expected to be made, given the observation."""
        return self._explanations(seen, given, True).choice_counts()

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

    def learn(
        self,
        data: Iterable[Any],
        given: Any = None,
        *,
        held_out: Iterable[Any] | None = None,
        held_out_given: Any = None,
        noise: float = NOISE,
        callback: Callback | None = None,
        **options: Unpack[Options],
    ) -> Training:
        """Set the switches to fit some observations, by EM.

        Parameters
        ----------
        data : list or dict
            The observations. A dict gives the count of each.
        given : list, number or str, optional
            The arguments for each observation, or one number or string for all.
        held_out, held_out_given : optional
            Other observations, with their arguments. The step that does best on them is kept.
        noise : float
            Switches that were never set start this far from uniform, since EM cannot separate
            hidden states that start out alike.
        callback : Callback, optional
            Is told of the progress.
        **options
            The fields of `Settings`, such as `method` and `iterations`. The default prior is 0.

        Returns
        -------
        Training
            The record of the run.
        """
        settings, record = Settings(**options), Training()
        if not 0 <= noise <= 10:
            raise InputError(f"noise must be from 0 to 10, not {noise}")
        if held_out is not None and given is not None and held_out_given is None:
            raise InputError("the data have `given`, so `held_out` needs `held_out_given`")
        with record.timing("parse"):
            seen = self._counted(data, given)
            unseen = self._counted(() if held_out is None else held_out, held_out_given)
            if not seen or not (held_out is None or unseen):
                raise InputError("there are no observations")
            forests, queries = self._prepared([*seen, *unseen])
            seen, unseen = _recounted(seen, queries), _recounted(unseen, queries[len(seen) :])
        with hosted(settings):
            train(forests, seen, unseen, settings, noise, record, callback or Callback())
        return record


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
