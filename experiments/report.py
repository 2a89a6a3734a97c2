"""What every experiment takes and leaves: a data folder, and a page of tables and plots."""

from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Any

import click

CORPORA = Path(__file__).resolve().parent.parent / "corpora"


class Report:
    """A page of Markdown, which is printed and saved as it grows."""

    def __init__(self, folder: Path, name: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._page = folder / f"{name}.md"
        self._page.write_text("", "utf-8")

    def _write(self, text: str) -> None:
        click.echo(text)
        with self._page.open("a", encoding="utf-8") as page:
            print(text, file=page)

    def say(self, paragraph: str) -> None:
        self._write(f"{paragraph}\n")

    def table(self, heading: list[str], rows: Iterable[Iterable[object]]) -> None:
        for lines in ([heading, ["---"] * len(heading)], rows):
            for cells in lines:
                self._write("| " + " | ".join(map(str, cells)) + " |")
        self._write("")

    def plot(self, name: str, caption: str) -> Path:
        """Where to save a plot that the page shows."""
        path = self._page.with_name(f"{self._page.stem}-{name}.svg")
        self.say(f"![{caption}]({path.name})")
        return path


def experiment(work: Callable[..., None]) -> click.Command:
    """The command for `work(report, data, **options)`. With no data, `work` runs a quick form."""

    @wraps(work)
    def run(results: Path, **options: Any) -> None:
        report = Report(results, work.__name__)
        report.say(f"# {str(work.__doc__).splitlines()[0].rstrip('.')}")
        work(report, **options)

    command = click.command()(run)
    folder = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
    command.params += [
        click.Option(["--data"], type=folder, help="Without it, a quick form runs on corpora/."),
        click.Option(["--results"], type=Path, default="results", show_default=True),
    ]
    return command
