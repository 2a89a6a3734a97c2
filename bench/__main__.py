"""`python -m bench`."""

from importlib import import_module

import click

# Each command's module. Only one is imported, since this process's memory counts in its children's.
_HOMES = {"io": "inside_outside", "million": "scale", "step": "scale"}
_HOMES |= {name: name for name in ("prism", "bitpar", "berkeley", "earleyx", "startup", "suite")}
_HOMES |= {name: name for name in ("chunks", "programs", "graphs", "cluster")}


class _Benchmarks(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_HOMES)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return getattr(import_module(f"bench.{_HOMES[name]}"), name) if name in _HOMES else None


@click.group(cls=_Benchmarks)
def main() -> None:
    """Time lcparse beside a peer, with a warm cache, and check that their results agree.

    \b
    Example:
      python -m bench prism path/to/upprism --data path/to/data
    """


if __name__ == "__main__":
    main()
