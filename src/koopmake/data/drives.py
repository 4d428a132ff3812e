"""Controls and parameters: the numbers that are given, and not forecast.

In a run they are the columns after the state's, the controls first. A parameter's column repeats its value.
"""

import json
import warnings
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import xarray as xr

from koopmake.data import names
from koopmake.data.limits import require_at_most, unmasked
from koopmake.data.readers import Source
from koopmake.errors import KoopmakeError
from koopmake.settings import inert

MOST_DRIVES = 64
BARE = "(array)"
"""Ends the name of controls or parameters that came as an array."""

Widths = tuple[tuple[str, int], ...]
"""Each name, with its number of columns."""


class Drives(NamedTuple):
    controls: Widths = ()
    parameters: Widths = ()
    ranges: tuple[tuple[float, float], ...] = ()
    """Of each parameter's column in training."""

    @property
    def control_count(self) -> int:
        return sum(width for _, width in self.controls)

    @property
    def parameter_count(self) -> int:
        return sum(width for _, width in self.parameters)

    @property
    def width(self) -> int:
        return self.control_count + self.parameter_count

    def with_ranges(self, runs: Sequence[np.ndarray]) -> Self:
        if not self.parameters:
            return self
        values = np.array([np.fmax.reduce(run[:, -self.parameter_count :]) for run in runs])
        return self._replace(ranges=tuple(zip(values.min(axis=0).tolist(), values.max(axis=0).tolist(), strict=True)))

    def to_attrs(self) -> dict[str, str]:
        return {"drives": json.dumps(self)} if self.width else {}

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self:
        return cls(*(tuple(map(tuple, part)) for part in json.loads(dataset.attrs.get("drives", "[]"))))

    @inert
    def describe(self) -> str:
        roles = {"control": self.controls, "parameter": self.parameters}
        return " and ".join(described(widths, role) for role, widths in roles.items() if widths)

    @inert
    def warn_outside_range(self, parameters: np.ndarray) -> None:
        labels = [name for name, width in self.parameters for _ in range(width)]
        for label, (low, high), values in zip(labels, self.ranges, np.moveaxis(parameters, -1, 0), strict=True):
            rounding = 1e-6 * max(abs(low), abs(high))
            if (is_out := (values < low - rounding) | (values > high + rounding)).any():
                warnings.warn(
                    f"The parameter {'' if label.endswith(BARE) else f'{label} = '}{np.extract(is_out, values)[0]:g} "
                    f"is outside its trained range, {low:g} to {high:g}. The forecast is an extrapolation.",
                    RuntimeWarning,
                    stacklevel=5,
                )


def named(widths: Widths) -> tuple[str, ...]:
    return tuple(name for name, _ in widths if not name.endswith(BARE))


@inert
def described(widths: Widths, role: str) -> str:
    count = sum(width for _, width in widths)
    plural = role + "s" * (count > 1)
    return f"the {plural} {names.listed(named(widths))}" if named(widths) else f"{count} {plural}"


def are_names(given: Any) -> bool:
    return isinstance(given, str) or (isinstance(given, list | tuple) and all(isinstance(one, str) for one in given))


def as_floats(given: Any, what: str) -> np.ndarray:
    try:
        if (values := unmasked(given)).dtype.kind in "biuf":
            return values.astype(float)
    except ValueError:  # rows of unequal length
        pass
    raise KoopmakeError(f"{what} should be an array of real numbers.")


def with_arrays(sources: list[Source], arrays: Mapping[str, Any]) -> list[Source]:
    """`arrays` holds the controls or parameters that came beside the data. A list of runs takes one entry for each."""
    for role, given in arrays.items():
        is_listed = isinstance(given, list | tuple) and len(given) == 1 and role == "controls"
        parts = given if (len(sources) > 1 or is_listed) and hasattr(given, "__len__") else [given]
        if len(parts) != len(sources):
            raise KoopmakeError(f"The data has {len(sources)} runs, so {role} needs as many entries, not {len(parts)}.")
        name = f"{role} {BARE}"
        sources = [
            source._replace(
                reading=source.reading.model_copy(update={role: (name,)}),
                drives={**source.drives, name: as_floats(part, role)},
            )
            for source, part in zip(sources, parts, strict=True)
        ]
    return sources


def along_samples(source: Source, wanted: str, leading: Mapping[Hashable, int]) -> xr.Variable:
    """A drive with the dimensions `leading`, which are the runs' and then time, and one more for its columns."""
    given, is_control = source.drives[wanted], wanted in source.reading.controls
    if isinstance(given, xr.Variable):
        given = given.copy(data=as_floats(given.values, f"{source.name}: {wanted!r}"))
        whole = given.set_dims({**leading, **given.sizes}).transpose(*leading, ...).values
    else:
        values, sizes = as_floats(given, wanted), tuple(leading.values())
        shape = sizes if is_control else sizes[:-1]
        if values.ndim == 2 and values.shape[: len(shape)] != shape:  # MATLAB users keep a row for each control
            values = values.T if values.T.shape[: len(shape)] == shape and not wanted.endswith(BARE) else values
        if values.shape[: len(shape)] != shape:
            raise KoopmakeError(
                f"{wanted.removesuffix(BARE).strip()} should have a row for each {'sample' if is_control else 'run'} "
                f"of the data: the shape ({', '.join([*map(str, shape), 'columns'])}). Its shape is {values.shape}."
            )
        columns = values.reshape(*sizes[:-1], sizes[-1] if is_control else 1, -1)
        whole = np.broadcast_to(columns, (*sizes, columns.shape[-1]))
    whole = whole.reshape(*leading.values(), -1)
    require_at_most(whole.shape[-1], MOST_DRIVES, f"columns in {wanted!r}", "Keep the leading ones.")
    return xr.Variable([*leading, f"{wanted} column"], whole)


@inert
def require_usable(runs: Sequence[np.ndarray], drives: Drives) -> None:
    """For fitting: parameters hold still in each run, and every drive changes somewhere."""
    labels = [name for name, width in drives.controls + drives.parameters for _ in range(width)]
    require_at_most(len(labels), MOST_DRIVES, "controls and parameters", "Keep the leading ones.")
    for column, label in enumerate(labels, -len(labels)):
        is_parameter = column >= -drives.parameter_count
        low, high = (np.array([extreme.reduce(run[:, column]) for run in runs]) for extreme in (np.fmin, np.fmax))
        if not np.isfinite([low, high]).all():
            raise KoopmakeError(
                f"{label!r} is missing or infinite in run {np.isfinite(high - low).argmin()}. Fill it in."
            )
        if is_parameter and (low != high).any():
            raise KoopmakeError(
                f"The parameter {label!r} changes within run {(low != high).argmax()}. If it drives the system, name "
                "it with --controls. If the runs are joined, give --trajectory-axis."
            )
        if low.min() == high.max():
            raise KoopmakeError(f"{label!r} is always {low[0]:g}, so its effect cannot be learned. Leave it out.")
