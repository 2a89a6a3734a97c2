"""The probabilities of switches in a model file. The program itself stays in its Python file."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from lcparse.arrays import Floats
from lcparse.errors import InputError
from lcparse.formats.files import write_atomically
from lcparse.formats.model_file import Stored, encode, read_model
from lcparse.model.base import Path
from lcparse.program.switches import Family, Parameters, SavedFamily, Switch
from lcparse.program.value_names import in_order, keyed_by_name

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


def owners(switches: Iterable[Switch]) -> list[Switch | Family]:
    """What is saved for these switches: each one's family, or the switch itself if it has none."""
    return list(dict.fromkeys(s if s.family is None else s.family for s in switches))


def stored(switches: Sequence[Switch | Family]) -> Stored:
    """What a file holds for these switches and families."""
    _check("save", switches)
    singles = {
        given.name: keyed_by_name(given.probs) for given in switches if isinstance(given, Switch)
    }
    families = {given.name: given.to_save() for given in switches if isinstance(given, Family)}
    if not singles and not any(saved.members for saved in families.values()):
        raise InputError("there is nothing to save, since no member of these families is used yet")
    return Stored(KIND, {"switch": singles, "family": families}, {})


def save(path: Path, *switches: Switch | Family) -> None:
    """Write the probabilities of these switches and families.

    An old file is replaced only once the new one is whole. Then any checkpoint of the run that
    learned them is removed.
    """
    write_atomically(path, encode(stored(switches)))
    for given in switches:
        for switch in given if isinstance(given, Family) else [given]:
            if switch.parameters.training:
                switch.parameters.training.saved()


def load(path: Path, *switches: Switch | Family) -> None:
    """Give these switches and families what was saved under their names, keys and outcomes.

    If they do not fit the file, none is changed.
    """
    _check("load", switches)

    def restore(stored: Stored) -> None:
        if stored.kind != KIND:
            raise InputError(f"this is a model of kind '{stored.kind}', not a program's switches")
        recalled: list[tuple[Switch, list[float]]] = []
        families: dict[Family, SavedFamily] = {}
        for given in switches:
            kind = "family" if isinstance(given, Family) else "switch"
            if (saved := stored.fields[kind].get(given.name)) is None:
                raise InputError(f"it holds no {kind} named {given.name}")
            if isinstance(given, Family):
                families[given] = SavedFamily(*(dict(map(_floats, part.items())) for part in saved))
                recalled += given.to_load(families[given])
            else:
                recalled.append((given, in_order(saved, given.name, given.outcomes)))
        for parameters, probs in _agreed(recalled).items():
            parameters.set(probs)
        for family, saved in families.items():
            family.saved = saved

    read_model(path, restore)


def _floats(item: tuple[str, dict[str, Any]]) -> tuple[str, dict[str, float]]:
    return item[0], {outcome: float(p) for outcome, p in item[1].items()}


def _agreed(recalled: list[tuple[Switch, list[float]]]) -> dict[Parameters, Floats]:
    """The probabilities to set, once those of tied switches are seen to agree."""
    agreed: dict[Parameters, Floats] = {}
    for switch, saved in recalled:
        probs = switch.checked(saved)
        if not np.allclose(agreed.setdefault(switch.parameters, probs), probs, rtol=1e-9, atol=0):
            raise InputError(f"{switch.name} is tied to a switch that was saved with other values")
    return agreed
