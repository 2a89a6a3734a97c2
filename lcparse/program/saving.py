"""The probabilities of switches in a model file. The program itself stays in its Python file."""

from lcparse.errors import InputError
from lcparse.formats.files import write_atomically
from lcparse.formats.model_file import Stored, encode, read_model
from lcparse.model import Path
from lcparse.program.switches import Family, Probs, Switch

KIND = "program"


def save(path: Path, *switches: Switch | Family) -> None:
    """Write the probabilities of these switches and families."""
    saved: dict[str, dict[str, Probs]] = {}
    for given in switches:
        if given.name in saved:
            raise InputError(f"two switches are named {given.name}; rename one")
        members, unused = (given, given.saved) if isinstance(given, Family) else ([given], {})
        saved[given.name] = unused | {one.name: one.shared.probs.tolist() for one in members}
    write_atomically(path, encode(Stored(KIND, {"switches": saved}, {})))


def load(path: Path, *switches: Switch | Family) -> None:
    """Give these switches and families the probabilities that were saved under their names."""

    def restore(stored: Stored) -> None:
        if stored.kind != KIND:
            raise InputError(f"this is a model of kind '{stored.kind}', not a program's switches")
        for given in switches:
            if (saved := stored.fields["switches"].get(given.name)) is None:
                raise InputError(f"it holds no switch named {given.name}")
            saved = {name: list(map(float, probs)) for name, probs in saved.items()}
            if isinstance(given, Family):
                given.saved = saved
            for one in given if isinstance(given, Family) else [given]:
                one.probs = saved.get(one.name, one.shared.probs)

    read_model(path, restore)
