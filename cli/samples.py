"""`lcparse samples`: copy the sample files to where the manual's commands expect them."""

from pathlib import Path

import click

from lcparse.errors import InputError

from .common import PATH, plural, say


@click.command()
@click.argument("folder", default="corpora", type=PATH)
def samples(folder: str) -> None:
    """Copy the sample grammars and corpora into FOLDER, which is corpora by default.

    The commands in the manual then run as they are written. A file that is already there is kept.

    \b
    Example:
      lcparse samples
      lcparse parse corpora/travel/grammar.cfg corpora/travel/test.txt
    """
    from lcparse.formats.files import write_atomically
    from lcparse.samples import sample_names, sample_path

    names = sample_names()
    missing = [name for name in names if not Path(folder, name).exists()]
    for name in missing:
        copy = Path(folder, name)
        try:
            copy.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            cause = f"cannot make this folder ({error.strerror}); name another"
            raise InputError(cause, str(copy.parent)) from None
        write_atomically(copy, sample_path(name).read_bytes())
    kept = len(names) - len(missing)
    note = f", and kept {kept} that it already had" if kept else ""
    say(f"Copied {plural(len(missing), 'file')} into {folder}{note}.")
