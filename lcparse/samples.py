"""The sample grammars and corpora that come with lcparse."""

from pathlib import Path

from lcparse.errors import InputError

_PACKAGE = Path(__file__).resolve().parent
# A wheel holds the samples inside the package, and a clone holds them beside it.
_FOLDER = (_PACKAGE if (_PACKAGE / "corpora").is_dir() else _PACKAGE.parent) / "corpora"


def sample_path(name: str = "") -> Path:
    """Find one of the sample files or folders that come with lcparse.

    Parameters
    ----------
    name
        A path within the samples, such as `"travel"` or `"graphs/cliques.nlc"`. By default, the
        folder that holds them all.

    Returns
    -------
    Path
        Where the file or folder is installed.

    Examples
    --------
    >>> import lcparse
    >>> sorted(path.name for path in lcparse.sample_path("travel").iterdir())
    ['grammar.cfg', 'test.txt', 'train.txt', 'treebank']
    """
    if not (_FOLDER / name).exists():
        raise InputError(
            f"there is no sample '{name}'; the samples are {', '.join(sample_names())}"
        )
    return _FOLDER / name


def sample_names() -> list[str]:
    """The name of every sample file, as `sample_path` takes it."""
    files = (path for path in _FOLDER.rglob("*") if path.is_file())
    return sorted(path.relative_to(_FOLDER).as_posix() for path in files)
