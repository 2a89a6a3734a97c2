"""What MkDocs needs to make a site of pages that are written to be read as plain Markdown too."""

import html
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

import click
from latex2mathml.converter import convert
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parent.parent
MATH_FENCE = re.compile(r"^```math\n(.*?)^```", re.M | re.S)
FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.S)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the README, as the home page, and the changelog."""
    for source, page in (("README.md", "index.md"), ("CHANGELOG.md", "changelog.md")):
        text = (ROOT / source).read_text("utf-8")
        text = text.replace("](docs/", "](").replace("](CHANGELOG.md", "](changelog.md")
        files.append(File.generated(config, page, content=text))
    return files


def on_pre_build(config: MkDocsConfig) -> None:
    """Turn the examples in each command's help into Markdown, as which mkdocs-click reads it."""
    from lcparse.cli import main

    for command in _commands(main):
        description, _, examples = (command.help or "").partition("\b")
        if examples:
            title, _, lines = examples.strip().partition("\n")
            description = html.escape(re.sub(r"\n +", "\n", description), quote=False)
            command.help = f"{description}**{title}**\n\n```sh\n{textwrap.dedent(lines)}\n```"


def _commands(command: click.Command) -> Iterator[click.Command]:
    yield command
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            yield from _commands(subcommand)


def on_page_markdown(markdown: str, **_: object) -> str:
    """Read a `math` fence, which forges typeset, as a displayed formula."""
    return MATH_FENCE.sub(lambda fence: f"$$\n{fence[1]}$$", markdown)


def on_page_content(content: str, **_: object) -> str:
    """Typeset formulas as MathML, which browsers show with no script."""

    def mathml(formula: re.Match[str]) -> str:
        display = "block" if formula[1] == "div" else "inline"
        return convert(html.unescape(formula[2]), display=display)

    return FORMULA.sub(mathml, content)
