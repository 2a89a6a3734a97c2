"""The command line. A command imports the library only when it runs, so that help is quick."""

import gc
import io
import os
import signal
import sys
from typing import Any

import click

from lcparse.errors import InputError

from .check import check
from .chunk import chunk
from .compare import compare
from .count import count
from .evaluate import evaluate
from .extract import extract
from .generate import generate
from .graph import graph
from .parse import parse
from .perplexity import perplexity
from .predict import predict
from .show import show
from .surprisal import surprisal
from .train import train


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()  # here, where Click ends quietly if the pipe is closed
            return result
        except InputError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise
        except OSError as error:  # files report their own, so this is a full disk or the like
            raise click.ClickException(f"cannot write the output ({error})") from None
        except KeyboardInterrupt:
            raise click.exceptions.Exit(130) from None
        except MemoryError:
            raise click.ClickException("out of memory; try fewer or shorter sentences") from None


@click.group(
    cls=_Commands,
    commands=[
        check,
        compare,
        chunk,
        count,
        evaluate,
        extract,
        generate,
        graph,
        parse,
        perplexity,
        predict,
        show,
        surprisal,
        train,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="lcparse")
def main() -> None:
    """Train probabilistic left-corner grammars and PCFGs, and parse and score text with them.

    \b
    Example:
      lcparse train --grammar grammar.cfg --corpus train.txt --output my.model
      lcparse parse my.model test.txt
    """


def run() -> None:
    """The entry point: `main`, in a process set up for it."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads would slow ours
    gc.set_threshold(1_000_000)  # we make many small objects and few cycles
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    if "train" not in sys.argv[1:3]:  # with nothing to save, Ctrl-C need not wait for a kernel
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        main()
    finally:
        gc.freeze()  # spares a last collection, which takes a tenth of a second after Numba
