"""Running either side as a process, and printing what was measured."""

import json
import math
import os
import re
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import click

LCPARSE = Path(sys.executable).with_name("lcparse")
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024

peer = click.argument(
    "peer", type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path)
)
threads = click.option("--threads", type=click.IntRange(min=1), default=2, show_default=True)


class Run(NamedTuple):
    seconds: float  # by the clock, start-up included
    peak: int  # resident bytes; the system never reports fewer than this process has
    stdout: str
    stderr: str
    cpu: float = 0  # seconds, in the user's code and in the system

    def number(self, pattern: str) -> float:
        """What the group of a pattern matches in the output."""
        if not (found := re.search(pattern, self.stdout + self.stderr, re.MULTILINE)):
            raise click.ClickException(f"the output has no {pattern!r}:\n{self.stderr[-2000:]}")
        return float(found[1])


def measure(
    *command: object,
    folder: Path | None = None,
    env: Mapping[str, str] | None = None,
    until: str | None = None,
) -> Run:
    """Run a command to its end, or `until` a line of its standard error matches this pattern."""
    with TemporaryFile("w+", encoding="utf-8", errors="replace") as output:
        start = time.perf_counter()
        with subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
            cwd=folder,
            env={**os.environ, **(env or {})},
        ) as process:
            assert process.stderr
            messages, stopped = [], False
            for line in process.stderr:
                messages.append(line.decode(errors="replace"))
                if stopped := bool(until and re.match(until, messages[-1])):
                    process.terminate()
                    break
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        run = Run(seconds, usage.ru_maxrss * _RSS_UNIT, output.read(), "".join(messages))
        run = run._replace(cpu=usage.ru_utime + usage.ru_stime)
    if status and not stopped:
        raise click.ClickException(f"{command[0]} failed:\n{(run.stdout + run.stderr)[-2000:]}")
    return run


def warm(*command: object, folder: Path | None = None) -> Run:
    """Run one of our commands, and again if it had to compile kernels."""
    run = measure(*command, folder=folder)
    return measure(*command, folder=folder) if "Compiling kernels" in run.stderr else run


def train(
    grammar: Path, corpus: Path, kind: str, steps: int, threads: int
) -> tuple[Run, dict[str, Any]]:
    """Plain maximum likelihood, and its record. The model is saved beside the corpus."""
    run = warm(
        *(LCPARSE, "train", "--grammar", grammar, "--corpus", corpus, "--model", kind),
        *("--method", "em", "--prior", 0, "--iterations", steps, "--threads", threads),
        *("--output", corpus.with_suffix(".model"), "--json"),
    )
    return run, json.loads(run.stdout)


def _row(name: str, *cells: str) -> None:
    click.echo((name.ljust(44) + "".join(cell.rjust(14) for cell in cells)).rstrip())


def _verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def heading(title: str, peer: str = "") -> None:
    click.echo()
    _row(title, "lcparse", peer, "ratio" if peer else "", "target")


def figures(name: str, *cells: str) -> None:
    """A row that has no target."""
    _row(f"  {name}", *cells)


def speed(name: str, ours: float, theirs: float, least: float | None = None) -> None:
    """Two times, and how many times as fast we are and should be."""
    target = (f"≥ {least:g}", _verdict(theirs >= least * ours)) if least else ()
    _row(f"  {name}", f"{ours:.4g} s", f"{theirs:.4g} s", f"{theirs / ours:.2f}", *target)


def duration(name: str, ours: float, most: float) -> None:
    _row(f"  {name}", f"{ours:.3g} s", "", "", f"< {most:g} s", _verdict(ours < most))


def memory(name: str, ours: Run, theirs: Run | None = None, most: float | None = None) -> None:
    sizes = (f"{run.peak / 1e6:,.0f} MB" if run else "" for run in (ours, theirs))
    target = (f"< {most / 1e6:,.0f} MB", _verdict(ours.peak < most)) if most else ()
    _row(f"  {name}", *sizes, "", *target)


def agree(name: str, ours: float, theirs: float, tolerance: float) -> None:
    """Times mean nothing unless both sides did the same job."""
    same = math.isclose(ours, theirs, rel_tol=tolerance)
    _row(f"  {name}", f"{ours:.10g}", f"{theirs:.10g}", "", f"to {tolerance:g}", _verdict(same))
    if not same:
        raise click.ClickException("the two sides disagree")
