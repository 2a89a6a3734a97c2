"""The command line. A command imports the library only when it runs, so that help is quick."""

import gc
import io
import os
import signal
import sys
from collections import Counter
from typing import Any

import click

from lcparse.errors import InputError
from lcparse.messages import visible

from .check import check
from .chunk import chunk
from .compare import compare
from .compile import compile_kernels
from .count import count
from .evaluate import evaluate
from .extract import extract
from .generate import generate
from .graph import graph
from .parse import parse
from .perplexity import perplexity
from .predict import predict
from .samples import samples
from .show import show
from .surprisal import surprisal
from .train import train


def _refuse_repeats(command: click.Command, name: str, args: list[str], up: click.Context) -> None:
    """Refuse an option that is given twice, where Click would keep only the last value."""
    context = click.Context(command, up, name, resilient_parsing=True)
    _, rest, given = command.make_parser(context).parse_args(list(args))
    for option, times in Counter(given).items():
        if times > 1 and isinstance(option, click.Option) and not option.multiple:
            if option.is_flag and not option.secondary_opts:
                continue  # saying the same thing twice loses nothing
            names = " / ".join(option.opts + option.secondary_opts)
            raise click.UsageError(f"{names} is given {times} times; give it once", context)
    if isinstance(command, click.Group) and rest and rest[0] in command.commands:
        _refuse_repeats(command.commands[rest[0]], rest[0], rest[1:], context)


class _Commands(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if name and command and not ctx.resilient_parsing:
            _refuse_repeats(command, name, rest, ctx)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()  # here, where Click ends quietly if the pipe is closed
            return result
        except InputError as error:
            raise click.ClickException(visible(str(error))) from None
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:  # it may quote an argument
            raise click.UsageError(visible(error.format_message()), error.ctx) from None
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
        compile_kernels,
        count,
        evaluate,
        extract,
        generate,
        graph,
        parse,
        perplexity,
        predict,
        samples,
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
        main(windows_expand_args=False)  # we expand globs ourselves, where they are meant
    finally:
        gc.freeze()  # spares a last collection, which takes a tenth of a second after Numba


# CPython keeps frames in blocks of 16 KB, and maps and unmaps one at each call that crosses the end
# of a block. Importing Numba at an unlucky depth does so 10,000 times, in a tenth of a second. A
# large first frame gets a block of 512 KB, and the other half of that holds all the later frames.
run.__code__ = run.__code__.replace(co_stacksize=1 << 15)
