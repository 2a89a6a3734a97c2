"""What every model inherits: training, scoring, posteriors, listing, saving and loading."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from importlib import import_module
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias, Unpack

from lcparse.errors import InputError
from lcparse.formats.files import write_atomically
from lcparse.formats.model_file import Stored, encode, is_model_file, read_model
from lcparse.learn.settings import Options, Scheduler, Settings
from lcparse.messages import log
from lcparse.model.data import Scores, X, Y
from lcparse.model.definition import Definition
from lcparse.model.listing import Listing, Shown, list_switches
from lcparse.model.posterior import ForestPosterior, Posterior

if TYPE_CHECKING:
    from lcparse.learn.progress import Callback, Training

Path: TypeAlias = str | os.PathLike[str]

# The module that defines each kind of ours. A file can choose among these, and name no other.
_MODULES = {
    "plcg": "lcparse.models.grammar_model",
    "pcfg": "lcparse.models.grammar_model",
    "latent": "lcparse.models.latent.model",
    "chunks": "lcparse.models.chunks.model",
    "hrg": "lcparse.graphs.model",
    "nlc": "lcparse.graphs.model",
}
# What to tell someone who gave a file of each kind to the wrong job.
_ADVICE = {
    "program": "open it in Python, with lcparse.program.load(path, *switches)",
    "hrg": "use `lcparse graph`",
    "nlc": "use `lcparse graph`",
    "chunks": "use `lcparse chunk`; `lcparse chunk show MODEL --grammar --sequences` writes it "
    "as a PCFG",
    "checkpoint": "run the command that wrote it again, to go on from it",
}
_CLASSES: dict[str, type[Model[Any, Any]]] = {}


class Model(Definition[X, Y]):
    """A probability distribution over observations, each a sum over its analyses.

    Grammars, hidden-state models, chunk models, graph grammars and programs are all models.
    A subclass says how to build the forest of an observation, and inherits the methods here.
    Logarithms are natural.

    Attributes
    ----------
    training : Training or None
        The record of the `fit` that gave this model. It is not saved.
    """

    description: ClassVar[str] = "a model"  # for messages
    training: Training | None = None

    def __init_subclass__(cls, kinds: Sequence[str] = (), **keywords: Any) -> None:
        """`class C(Model, kinds=["name"])` makes `C.restore` read the files of that kind."""
        super().__init_subclass__(**keywords)
        _CLASSES.update(dict.fromkeys(kinds, cls))

    def fit(
        self,
        data: Any,
        /,
        *,
        held_out: Any = None,
        capped_at: int | None = None,
        callback: Callback | None = None,
        **options: Unpack[Options],
    ) -> Self:
        """Learn probabilities by EM, starting from this model's.

        Impossible observations are logged and left out. Ctrl-C ends it with the model so far.

        Parameters
        ----------
        data : list or mapping
            The observations. A mapping gives the count of each.
        held_out : list or mapping, optional
            Other observations. The step that does best on them is kept.
        capped_at : int, optional
            Observations above this size were dropped from the data. Failure-adjusted EM corrects
            for that.
        callback : Callback, optional
            Is told of the progress.
        **options
            The fields of `Settings`, such as `method`, `prior`, `iterations` and `scheduler`.

        Returns
        -------
        Model
            The trained model, whose `training` tells how it went. It is a new one, except that a
            `Program` trains its switches in place, since other programs may share them.
        """
        from lcparse.model.fitting import fit, training_job

        with training_job(Settings(**options), callback) as job:
            fitted = fit(self, data, job, held_out, capped_at)
        fitted.training = job.training
        return fitted

    def score(
        self, data: Any, /, *, threads: int | None = None, scheduler: Scheduler | None = None
    ) -> Scores:
        """Find the log-probability of each observation, summed over its analyses.

        Parameters
        ----------
        data : list
            The observations.
        threads : int, optional
            The default is all cores. It changes no result.
        scheduler : str or distributed.Client, optional
            A Dask cluster to work on.

        Returns
        -------
        Scores
            `log_probs`, an array with minus infinity for each of the `failures`, which are pairs
            of an observation and a reason.
        """
        from lcparse.model.forests import score
        from lcparse.run.choice import backend_for

        with backend_for(threads, scheduler) as backend:
            return score(self, self.dataset(data).observations, backend)

    def log_prob(self, observation: Any, /) -> float:
        """The log-probability of one observation. If it is impossible, the reason is logged."""
        log_probs, failures = self.score([observation])
        for _, reason in failures:
            log.warning("%s", reason)
        return float(log_probs[0])

    def posterior(self, observation: Any, /) -> Posterior[Y]:
        """The distribution over one observation's analyses: the best, the k best, and samples."""
        return ForestPosterior(self, self.dataset([observation]).observations[0])

    def sample(self, n: int = 1, *, seed: int = 0) -> list[Any]:
        """Draw `n` observations from the model. The same `seed` gives the same ones."""
        raise NotImplementedError(f"{type(self).__name__} defines no way to draw observations")

    def show(self, top: int | None = None, symbols: Sequence[str] = ()) -> Listing:
        """List what the model has learned, one switch at a time.

        Parameters
        ----------
        top : int, optional
            The number of outcomes to list for each switch. The default is all.
        symbols : list of str, optional
            List only the switches of these symbols.

        Returns
        -------
        Listing
            Print it, or iterate over it for each switch's `text` and its `record` for programs.
        """
        if not (top is None or (isinstance(top, Integral) and top >= 0)):
            raise InputError(f"top is a number from 0 up, not {top!r}; name symbols with symbols=")
        chosen = [symbols] if isinstance(symbols, str) else symbols
        return Listing(lambda: self._shown(top, chosen))

    def _shown(self, top: int | None, symbols: Sequence[str]) -> Iterator[Shown]:
        return list_switches(self.switch_list(), self.describe, top, symbols)

    def save(self, path: Path) -> None:
        """Write a model file. An old file is replaced only once the new one is whole."""
        write_atomically(path, encode(self.stored()))
        if self.training:
            self.training.saved()

    @classmethod
    def load(cls, source: Any, encoding: str = "utf-8") -> Self:
        """Open a model of this class. Loading never runs code from the file.

        Parameters
        ----------
        source : path or Model
            A model file or, for a class that has them, a grammar.
        encoding : str
            The encoding of a grammar file that has no byte order mark.
        """
        if isinstance(source, cls):
            return source
        if isinstance(source, Model):
            raise InputError(f"expected {cls.description}, but this is {source.description}")
        if isinstance(source, str | os.PathLike) and is_model_file(source):
            return read_model(source, cls._restore_any)
        return cls.from_source(source, encoding)

    @classmethod
    def _class_for(cls, kind: str) -> type[Model[Any, Any]] | None:
        if kind in _MODULES:
            import_module(_MODULES[kind])
        return _CLASSES.get(kind)

    @classmethod
    def _restore_any(cls, stored: Stored) -> Self:
        kind = stored.kind
        if (found := cls._class_for(kind)) and issubclass(found, cls):
            return found.restore(stored)
        if not found and kind not in _ADVICE:
            cause = f"this model's kind is '{kind}', which is not one of lcparse's own"
            raise InputError(f"{cause}; in Python, call `load` on the class that saved it")
        advice = _ADVICE.get(kind, "use a command that is made for that kind")
        raise InputError(f"expected {cls.description}, but this one's kind is '{kind}'; {advice}")
