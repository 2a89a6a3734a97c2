"""Progress bars for training. Where standard error is no terminal, a line now and then."""

import time
from types import TracebackType
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from lcparse.learn.em import Step
from lcparse.learn.progress import Callback

from .common import say

_QUIET = 5  # seconds between lines


class Bars(Callback):
    def __init__(self, iterations: int | None) -> None:
        console = Console(stderr=True)
        columns = TextColumn("{task.description}"), BarColumn(), TextColumn("{task.fields[note]}")
        self._bars = Progress(
            *columns,
            TimeElapsedColumn(),
            console=console,
            disable=not console.is_terminal,
            refresh_per_second=4,
            redirect_stdout=False,
        )
        self._parsing = self._bars.add_task("Parsing", total=None, note="")
        self._learning = self._bars.add_task("Learning", False, iterations, note="")
        self._start = self._said = time.monotonic()
        self._steps = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        if self._bars.live.is_started:
            if error is None:
                self._bars.update(self._learning, total=self._steps)
            self._bars.stop()

    def _line(self, note: str) -> None:
        if not self._bars.disable:
            self._bars.start()
        elif time.monotonic() - self._said > _QUIET:
            self._said = time.monotonic()
            say(f"{note}, {self._said - self._start:.0f} s")

    def built(self, done: int, total: int) -> None:
        note = f"{done:,} of {total:,} done"
        self._bars.update(self._parsing, completed=done, total=total, note=note)
        if done == total:
            self._bars.start_task(self._learning)
        self._line(note)

    def stepped(self, step: Step) -> None:
        self._steps += step.number > 0  # training in stages numbers each stage's steps anew
        note = f"step {self._steps}, log-likelihood {step.log_likelihood:,.3f}"
        self._bars.update(self._learning, completed=self._steps, note=note)
        self._line(note)
