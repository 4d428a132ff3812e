"""What people call time, trajectories and space."""

import re
from collections.abc import Iterable

from koopmake.errors import KoopmakeError

TIME = {"t", "tt", "ts", "time", "times", "tspan", "date", "dates", "datetime", "timestamp", "timestep", "step"}
TRAJECTORY = {
    *("trajectory", "trajectories", "traj", "run", "member", "ensemble", "realisation", "realization", "replicate"),
    *("sample", "batch", "case", "experiment", "trial", "simulation", "sim", "ic", "seed", "id"),
}
SPACE = {"x", "y", "z", "r", "lat", "lon", "latitude", "longitude", "depth", "level", "space", "channel", "variable"}


def _words(name: object) -> list[str]:
    """Without a unit in brackets."""
    return re.findall(r"[^\W_]+", re.split(r"[(\[]", str(name))[0].casefold())


def is_time(name: object) -> bool:
    words = _words(name)
    return "".join(words) in TIME or bool({"time", "date", "timestamp"} & {*words[:1], *words[-1:]})


def is_time_word(name: object) -> bool:
    """Stricter: `T` and `reaction time` may be measurements."""
    return "".join(_words(name)) in TIME - {"t", "tt", "ts"}


def is_trajectory(name: object) -> bool:
    word = "".join(_words(name))
    return word in TRAJECTORY or word.removesuffix("id") in TRAJECTORY


def counts_trajectories(dim: object) -> bool:
    """A dimension's name may also be a plural. A column called `cases` is a measurement."""
    return is_trajectory(dim) or is_trajectory(str(dim).casefold().removesuffix("s"))


def is_state(name: object) -> bool:
    return "".join(_words(name)) in SPACE


def find(wanted: str, offered: Iterable[object], complaint: str) -> str:
    """The name that the user means, in any letter case."""
    choices = list(map(str, offered))
    alike = [wanted] if wanted in choices else [name for name in choices if name.casefold() == wanted.casefold()]
    if len(alike) != 1:
        raise KoopmakeError(f"{complaint} {wanted!r}. It has: {listed(choices)}.")
    return alike[0]


def listed(names: Iterable[object]) -> str:
    """For a message."""
    shown = [repr(str(name)) for name in names]
    return ", ".join([*shown[:12], "..."] if len(shown) > 12 else shown) or "none"
