"""What a user says about a file, where the file does not say it."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from koopmake.settings import Positive, Settings


def _as_names(names: Any) -> Any:
    return tuple(names.split(",")) if isinstance(names, str) else names


def _as_text(axis: Any) -> Any:
    return str(axis) if isinstance(axis, int) and not isinstance(axis, bool) else axis


Axis = Annotated[str, BeforeValidator(_as_text)]
"""A dimension's name or number, or a CSV column's name."""


class Reading(Settings):
    var: Annotated[tuple[str, ...], BeforeValidator(_as_names)] = ()
    dt: Positive | None = None
    time_axis: Axis | None = None
    trajectory_axis: Axis | None = None
    """`none` says that there is one trajectory."""
