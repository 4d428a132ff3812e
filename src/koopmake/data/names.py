"""What people call time, trajectories and space."""

import re
from collections.abc import Iterable

from koopmake.errors import KoopmakeError
from koopmake.settings import inert

TIME = {"t", "tt", "ts", "time", "times", "tspan", "date", "dates", "datetime", "timestamp", "timestep", "step"}
TRAJECTORY = {
    *("trajectory", "trajectories", "traj", "run", "member", "ensemble", "realisation", "realization", "replicate"),
    *("sample", "batch", "case", "experiment", "trial", "simulation", "sim", "ic", "seed", "id"),
}
SPACE = {"x", "y", "z", "r", "lat", "lon", "latitude", "longitude", "depth", "level", "space", "channel", "variable"}


PARAMETER = {"nu", "mu", "re", "reynolds", "viscosity", "param", "parameter", "alpha", "beta", "gamma", "epsilon"}


def _words(name: object) -> list[str]:
    """Without a unit in brackets."""
    return re.findall(r"[^\W_]+", re.split(r"[(\[]", str(name))[0].casefold())


def is_time(name: object) -> bool:
    words = _words(name)
    return "".join(words) in TIME or bool({"time", "date", "timestamp"} & {*words[:1], *words[-1:]})


def is_plain_time(name: object) -> bool:
    """Stricter: `T` and `reaction time` may be measurements."""
    return (
        "".join(_words(name)) in {"time", "times", "datetime", "timestamp", "date"}
        or re.split(r"\W", str(name))[0] == "t"
    )


def may_be_time(name: object) -> bool:
    """Looser, for a column whose values are known to be regular."""
    return is_time(name) or "".join(_words(name)).removesuffix("s") in {
        "year",
        "month",
        "week",
        "day",
        "hour",
        "minute",
        "second",
        "sec",
    }


def is_date(name: object) -> bool:
    return bool({"date", "day", "month", "yyyymm", "yyyymmdd"} & set(_words(name)))


def is_parameter(name: object) -> bool:
    return "".join(_words(name)) in PARAMETER


def is_trajectory(name: object) -> bool:
    word = "".join(_words(name))
    return word in TRAJECTORY or word.removesuffix("id") in TRAJECTORY


def counts_trajectories(dim: object) -> bool:
    """A dimension's name may also be a plural. A column called `cases` is a measurement."""
    return is_trajectory(dim) or is_trajectory(str(dim).casefold().removesuffix("s"))


def is_state(name: object) -> bool:
    return "".join(_words(name)) in SPACE


def is_channel(name: object) -> bool:
    return "".join(_words(name)).removesuffix("s") in {"channel", "variable", "component", "specie", "field"}


def find(wanted: str, offered: Iterable[object], source: object, kind: str) -> str:
    """The name that the user means, in any letter case."""
    choices = list(map(str, offered))
    alike = [wanted] if wanted in choices else [name for name in choices if name.casefold() == wanted.casefold()]
    if len(alike) != 1:
        raise KoopmakeError(f"{source} has no {kind} {wanted!r}. It has: {listed(choices)}.")
    return alike[0]


@inert
def listed(names: Iterable[object]) -> str:
    """For a message."""
    shown = [repr(str(name)) for name in names]
    return ", ".join([*shown[:12], "..."] if len(shown) > 12 else shown) or "none"
