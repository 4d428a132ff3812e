"""What a user says about a file, where the file does not say it."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from koopmake.settings import Positive, Settings


def _as_list(values: Any) -> Any:
    return (
        tuple(values.split(","))
        if isinstance(values, str)
        else (values,)
        if isinstance(values, int | float)
        else values
    )


def _as_text(axis: Any) -> Any:
    return str(axis) if isinstance(axis, int) and not isinstance(axis, bool) else axis


Axis = Annotated[str, BeforeValidator(_as_text)]
"""A dimension's name or number, or a CSV column's name."""


Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]


class Reading(Settings):
    var: Annotated[Names, Field(description="The variables or columns to use.")] = ()
    controls: Annotated[
        Names, Field(description="The columns, variables or coordinates that drive the system, and are not forecast.")
    ] = ()
    parameters: Annotated[Names, Field(description="Those that are constant in each run, such as a viscosity.")] = ()
    dt: Annotated[Positive | None, Field(description="The time between samples, if the data has no times.")] = None
    time_axis: Annotated[
        Axis | None, Field(description="The name or number of the time axis, or the name of a table's time column.")
    ] = None
    trajectory_axis: Annotated[
        Axis | None, Field(description="The axis or column that counts separate trajectories, or none.")
    ] = None
    missing: Annotated[
        tuple[float | Literal["none"], ...],
        BeforeValidator(_as_list),
        Field(description="The numbers that mark a missing value, such as -999, or none."),
    ] = ()

    @property
    def drives(self) -> tuple[str, ...]:
        return self.controls + self.parameters

    @model_validator(mode="after")
    def _one_role_each(self) -> Self:
        taken = [name.casefold() for name in self.var]
        for name in self.drives:
            if name.casefold() in taken:
                raise ValueError(f"{name!r} can be only one of a variable, a control and a parameter")
            taken.append(name.casefold())
        return self

    def or_else(self, **defaults: Any) -> Self:
        """With these where the user said nothing."""
        return self.model_copy(update={key: value for key, value in defaults.items() if not getattr(self, key)})
