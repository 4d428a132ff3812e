"""What a user says about a file, where the file does not say it."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from koopmake.settings import Positive, Settings


def _as_names(names: Any) -> Any:
    return tuple(names.split(",")) if isinstance(names, str) else names


def _as_text(axis: Any) -> Any:
    return str(axis) if isinstance(axis, int) and not isinstance(axis, bool) else axis


Axis = Annotated[str, BeforeValidator(_as_text)]
"""A dimension's name or number, or a CSV column's name."""


class Reading(Settings):
    var: Annotated[
        tuple[str, ...], BeforeValidator(_as_names), Field(description="The variables or columns to use.")
    ] = ()
    dt: Annotated[Positive | None, Field(description="The time between samples, if the data has no times.")] = None
    time_axis: Annotated[
        Axis | None, Field(description="The name or number of the time axis, or the name of a table's time column.")
    ] = None
    trajectory_axis: Annotated[
        Axis | None, Field(description="The axis or column that counts separate trajectories, or none.")
    ] = None
