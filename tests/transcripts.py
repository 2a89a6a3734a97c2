"""Running the examples of the manual and the docstrings, and comparing what they print.

Printed text matches the text shown if they differ only in white space and in the rounding of
decimal numbers. In the text shown, `...` stands for anything, such as a time or further lines.
"""

import doctest
import io
import re
import shlex
import subprocess
from decimal import Decimal
from itertools import groupby
from pathlib import Path

from click.testing import CliRunner

from lcparse.cli import main

DECIMAL = re.compile(r"-?\d+(?:,\d{3})*\.\d+(?:e[-+]?\d+)?")
TOKEN = re.compile(rf"\.\.\.|{DECIMAL.pattern}|\w+|\S")
RELATIVE_ERROR = Decimal("1e-6")  # processors differ in the last digits, and EM adds that up


def same_token(shown, printed):
    if not (DECIMAL.fullmatch(shown) and DECIMAL.fullmatch(printed)):
        return shown == printed
    expected, actual = (Decimal(text.replace(",", "")) for text in (shown, printed))
    last_place = Decimal(1).scaleb(expected.as_tuple().exponent)
    return abs(expected - actual) <= max(last_place, abs(expected) * RELATIVE_ERROR)


def matches(shown, printed):
    tokens = TOKEN.findall(printed)
    ends = {0}  # the numbers of printed tokens that the text shown so far can account for
    for token in TOKEN.findall(shown.replace(doctest.BLANKLINE_MARKER, "")):
        if token == "..." and ends:
            ends = set(range(min(ends), len(tokens) + 1))
        else:
            ends = {i + 1 for i in ends if i < len(tokens) and same_token(token, tokens[i])}
    return len(tokens) in ends


class Checker(doctest.OutputChecker):
    def check_output(self, want, got, optionflags):
        return super().check_output(want, got, optionflags) or matches(want, got)


def run_doctest(test):
    """Run a doctest, and return the report of its failures, which is empty if there are none."""
    report = io.StringIO()
    doctest.DocTestRunner(Checker(), verbose=False).run(test, out=report.write, clear_globs=False)
    return report.getvalue()


def run_pipeline(line):
    """Run `A | B > FILE`, with lcparse in this process. Return the output and the messages."""
    words, target = shlex.split(line.replace("\\\n", " ")), None
    if words[-2:-1] == [">"]:
        *words, _, target = words
    output = messages = ""
    for is_pipe, stage in groupby(words, "|".__eq__):
        program, *arguments = stage
        if program == "lcparse":
            result = CliRunner().invoke(main, arguments, output, catch_exceptions=False)
            assert result.exit_code == 0, f"$ {line}\n{result.output}"
            output, messages = result.stdout, messages + result.stderr
        elif not is_pipe:
            output = subprocess.check_output([program, *arguments], input=output, encoding="utf-8")
    if target:
        Path(target).write_text(output, "utf-8")
        output = ""
    return output, messages


def run_console(block):
    """Run each `$ command` of a block, and return the report of those that print something else.

    The text after a command is its whole standard output. If it has none, the text may be part of
    its messages instead, which also hold notes on progress that vary from run to run.
    """
    report = ""
    for line, shown in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
        output, messages = run_pipeline(line)
        if not (matches(shown, output) if output else matches(f"... {shown} ...", messages)):
            report += f"$ {line}\nThe manual shows:\n{shown}It prints:\n{output or messages}\n"
    return report
