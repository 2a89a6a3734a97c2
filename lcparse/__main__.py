"""`python -m lcparse` is the same as the `lcparse` command."""

# The folder `cli` is installed as `lcparse.cli`, but mypy knows it only by the former name.
from lcparse.cli import run  # type: ignore[import-not-found]

if __name__ == "__main__":
    run()
