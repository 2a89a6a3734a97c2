"""The probabilities of switches in a model file. The program itself stays in its Python file."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lcparse.arrays import Floats
from lcparse.errors import InputError
from lcparse.formats.files import write_atomically
from lcparse.formats.model_file import Stored, encode, read_model
from lcparse.model import Path
from lcparse.program.spelling import by_spelling, in_order
from lcparse.program.switches import Family, Saved, Shared, Switch

KIND = "program"


def _check(verb: str, switches: Sequence[Any]) -> None:
    usage = f"name each switch and family after the path, as in {verb}('my.model', coin, moves)"
    if not switches:
        raise InputError(f"there is nothing to {verb}; {usage}")
    names = set()
    for given in switches:
        if not isinstance(given, Switch | Family):
            raise InputError(f"a {type(given).__name__} is no switch or family; {usage}")
        if given.name in names:
            raise InputError(f"two switches are named {given.name}; rename one")
        names.add(given.name)


def save(path: Path, *switches: Switch | Family) -> None:
    """Write the probabilities of these switches and families.

    An old file is replaced only once the new one is whole. Then any checkpoint of the run that
    learned them is removed.
    """
    _check("save", switches)
    alone = {one.name: by_spelling(one.probs) for one in switches if isinstance(one, Switch)}
    families = {one.name: one.to_save() for one in switches if isinstance(one, Family)}
    if not alone and not any(saved.members for saved in families.values()):
        raise InputError("there is nothing to save, since no member of these families is used yet")
    write_atomically(path, encode(Stored(KIND, {"switch": alone, "family": families}, {})))
    for given in switches:
        for switch in given if isinstance(given, Family) else [given]:
            if switch.shared.training:
                switch.shared.training.saved()


def load(path: Path, *switches: Switch | Family) -> None:
    """Give these switches and families what was saved under their names, keys and outcomes.

    If they do not fit the file, none is changed.
    """
    _check("load", switches)

    def restore(stored: Stored) -> None:
        if stored.kind != KIND:
            raise InputError(f"this is a model of kind '{stored.kind}', not a program's switches")
        found: list[tuple[Switch, list[float]]] = []
        families: dict[Family, Saved] = {}
        for given in switches:
            kind = "family" if isinstance(given, Family) else "switch"
            if (saved := stored.fields[kind].get(given.name)) is None:
                raise InputError(f"it holds no {kind} named {given.name}")
            if isinstance(given, Family):
                families[given] = Saved(*(dict(map(_floats, part.items())) for part in saved))
                found += given.to_load(families[given])
            else:
                found.append((given, in_order(saved, given.name, given.outcomes)))
        for shared, probs in _agreed(found).items():
            shared.set(probs)
        for family, saved in families.items():
            family.saved = saved

    read_model(path, restore)


def _floats(item: tuple[str, dict[str, Any]]) -> tuple[str, dict[str, float]]:
    return item[0], {outcome: float(p) for outcome, p in item[1].items()}


def _agreed(found: list[tuple[Switch, list[float]]]) -> dict[Shared, Floats]:
    agreed: dict[Shared, Floats] = {}
    for switch, saved in found:
        probs = switch.checked(saved)
        if not np.allclose(agreed.setdefault(switch.shared, probs), probs, rtol=1e-9, atol=0):
            raise InputError(f"{switch.name} is tied to a switch that was saved with other values")
    return agreed
