"""Comparing the numbers of one figure or table."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from koopmake.diff.tolerances import ARBITRARY, FAMILY_LOSS, Tolerance, tolerance_for


class Movement(NamedTuple):
    """Where one variable moved most."""

    description: str
    severity: float
    """The share of its tolerance that it used: above 1, the result has changed."""
    kind: str


def _place(variable: xr.DataArray, flat_index: int) -> str:
    indices = np.unravel_index(flat_index, variable.shape)
    labels = [variable[dim].values[index] for dim, index in zip(variable.dims, indices, strict=True)]
    parts = [
        f"{label}" if dim == "row" else f"{dim}={label:g}" if isinstance(label, float) else f"{dim}={label}"
        for dim, label in zip(variable.dims, labels, strict=True)
    ]
    return f"{variable.name}[{', '.join(parts)}]" if parts else str(variable.name)


def severities(old: np.ndarray, new: np.ndarray, tolerance: Tolerance) -> np.ndarray:
    with np.errstate(all="ignore"):
        by_factor = np.abs(np.log(new / old)) / np.log(tolerance.factor)
        by_margin = np.abs(new - old) / tolerance.margin
    used = np.nan_to_num(np.fmin(by_factor, by_margin), nan=np.inf, posinf=np.inf)
    return np.where((old == new) | (np.isnan(old) & np.isnan(new)), 0.0, used)


def _movement(old: xr.DataArray, new: xr.DataArray, tolerance: Tolerance) -> Movement | None:
    if dict(old.sizes) != dict(new.sizes):
        return Movement(f"{old.name}: shape {dict(old.sizes)} -> {dict(new.sizes)}", np.inf, tolerance.kind)
    new = new.transpose(*old.dims)
    if old.variable.equals(new.variable):
        return None
    if tolerance == ARBITRARY and (old.isnull().any() or not new.isnull().any()):
        return Movement(f"{old.name} differs, and is not judged", 0.0, tolerance.kind)
    before, after = old.values.ravel(), new.values.ravel()
    if before.dtype.kind not in "fiu" or after.dtype.kind not in "fiu":
        at = int((before.astype(str) != after.astype(str)).argmax())
        return Movement(f"{_place(old, at)}: {before[at]} -> {after[at]}", np.inf, tolerance.kind)
    used = severities(before.astype(float), after.astype(float), tolerance)
    used = np.where(np.isnan(after), used, 0) if tolerance == ARBITRARY else used
    at = int(used.argmax())
    ratio = f" (x{after[at] / before[at]:.3g})" if before[at] * after[at] > 0 else ""
    return Movement(f"{_place(old, at)}: {before[at]:.4g} -> {after[at]:.4g}{ratio}", float(used[at]), tolerance.kind)


def _verdict_movement(old: xr.Dataset, new: xr.Dataset) -> Movement:
    """A claim near the edge of its rule flips with the seed, so a flip counts as far as its measure moved."""
    used = np.where(
        old.verdict.values != new.verdict.values, severities(old.ours.values, new.ours.values, FAMILY_LOSS), -1
    )
    at = int(used.argmax())
    description = f"{_place(old.verdict, at)}: {old.verdict.values[at]} -> {new.verdict.values[at]}"
    # With the same measure, it is the rule that changed.
    return Movement(description, float(used[at]) or np.inf, "verdict")


def movements(name: str, old: xr.Dataset, new: xr.Dataset) -> list[Movement]:
    """One for each variable or coordinate that differs, the worst first."""
    found = []
    for variable in map(str, dict.fromkeys([*old.data_vars, *new.data_vars, *old.coords, *new.coords])):
        if variable not in old.variables or variable not in new.variables:
            state = "gone" if variable in old.variables else "new"
            found.append(Movement(f"{variable} is {state}", np.inf, "structure"))
        elif movement := _movement(old[variable], new[variable], tolerance_for(name, variable)):
            is_flip = variable == "verdict" and "ours" in old and "ours" in new and old.sizes == new.sizes
            found.append(_verdict_movement(old, new) if is_flip else movement)
    return sorted(found, key=lambda movement: -movement.severity)
