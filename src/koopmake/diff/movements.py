"""How far each number of a figure or table moved, against tolerances that come from its own spread between seeds.

docs/checking.md gives the rule and its reasons.
"""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.stats
import xarray as xr

from koopmake.errors import KoopmakeError
from koopmake.storage.files import write_files
from koopmake.storage.repeats import BY_SEED, DEPENDS, is_listed, medians

ROUNDING = 1e-3
"""As a share of a positive value, or of the largest value of a variable that changes sign."""
RISK = 1e-3
"""That another seed takes a value past its tolerance."""
MOST_INDEPENDENT_POINTS = 5
STEADY, LARGEST_STEADY_SHIFT = 0.05, np.log(1.2)
"""Three seeds leave a wide doubt about any spread. It must not excuse a shift of 20% in what varies by under 5%."""


class Tolerance(NamedTuple):
    """Of one variable, in the unit of `_distances`."""

    each: list[float]
    together: float
    """For the mean of the points' signed distances, under `weights`."""
    weights: list[float]


Tolerances = dict[str, Tolerance]
"""By variable."""


def _distances(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The logarithm of the ratio. Where that has no meaning, the difference over the variable's largest value."""
    with np.errstate(all="ignore"):
        peak = np.abs(old[np.isfinite(old)]).max(initial=0)
        apart = np.where((old > 0) & (new > 0) & ~(old < 0).any(), np.log(new / old), (new - old) / peak)
    return np.where((old == new) | (np.isnan(old) & np.isnan(new)), 0.0, np.where(np.isnan(apart), np.inf, apart))


def _measured(median: np.ndarray, by_seed: np.ndarray) -> Tolerance:
    distances = _distances(median, by_seed)
    distances = np.where(np.isfinite(distances).all(axis=0), distances, 0)
    deviations, seeds = distances.std(axis=0, ddof=1), len(distances)
    if not (varies := deviations > 0).any():
        return Tolerance([0.0] * len(median), 0.0, [0.0] * len(median))
    # Points that rise and fall together tell no more of their spread than one does.
    shares = np.linalg.svd((distances - distances.mean(axis=0))[:, varies] / deviations[varies], compute_uv=False) ** 2
    evenness = shares.sum() ** 2 / (shares**2).sum()
    independent = np.clip((seeds * evenness - seeds + 1) / max(seeds - 1 - evenness, 1e-9), 1, MOST_INDEPENDENT_POINTS)
    # A new seed differs from a median by more than from the truth.
    reach = scipy.stats.t.isf(RISK / 2, (seeds - 1) * independent) * np.sqrt(1 + np.pi / 2 / seeds)
    # A few seeds can agree by chance, so no point counts as steadier than the variable is as a whole.
    each = reach * np.maximum(deviations, np.sqrt(np.mean(deviations[varies] ** 2)))
    floored = np.maximum(deviations, np.median(deviations[varies]))
    weights = varies / floored**2 / (varies / floored**2).sum()
    common = max((distances @ weights).std(ddof=1), np.linalg.norm(weights * floored))
    together = min(reach * common, LARGEST_STEADY_SHIFT if common < STEADY else np.inf)
    return Tolerance([float(f"{x:.3g}") for x in each], float(f"{together:.3g}"), [float(f"{x:.3g}") for x in weights])


def measure_tolerances(numbers: xr.Dataset) -> Tolerances:
    """Of each variable that differs between the seeds of a result."""
    varying = {str(name): values for name, values in numbers.items() if f"{name}{BY_SEED}" in numbers}
    return {
        name: _measured(
            values.values.ravel(), numbers[f"{name}{BY_SEED}"].values.reshape(numbers.sizes["seed"], -1).astype(float)
        )
        for name, values in varying.items()
    }


class Movement(NamedTuple):
    """Where one variable moved most."""

    description: str
    severity: float
    """The share of its tolerance that it used: above 1, the result has changed."""
    variable: str = ""
    by_point: np.ndarray | None = None


def _place(variable: xr.DataArray, flat_index: int) -> str:
    indices = np.unravel_index(flat_index, variable.shape)
    labels = [variable[dim].values[index] for dim, index in zip(variable.dims, indices, strict=True)]
    parts = [
        f"{label}" if dim == "row" else f"{dim}={label:g}" if isinstance(label, float) else f"{dim}={label}"
        for dim, label in zip(variable.dims, labels, strict=True)
    ]
    return f"{variable.name}[{', '.join(parts)}]" if parts else str(variable.name)


def _severities(old: np.ndarray, new: np.ndarray, tolerance: Tolerance | None) -> np.ndarray:
    return np.abs(_distances(old.astype(float), new.astype(float))) / (
        np.array(tolerance.each if tolerance else 0) + ROUNDING
    )


def _movement(old: xr.DataArray, new: xr.DataArray, tolerance: Tolerance | None, *, is_judged: bool) -> Movement:
    name, before, after = str(old.name), old.values.ravel(), new.values.ravel()
    if before.dtype.kind not in "fiub" or after.dtype.kind not in "fiub":
        used = np.where(before.astype(str) != after.astype(str), np.inf, 0)
        return Movement(f"{_place(old, at := int(used.argmax()))}: {before[at]} -> {after[at]}", np.inf, name, used)
    before, after = before.astype(float), after.astype(float)
    used = _severities(before, after, tolerance)
    if not is_judged:
        # Where some entries never had a value, others may lose theirs, but not all.
        is_lost = np.isfinite(before) & ~np.isfinite(after)
        used = np.where(is_lost & (np.isfinite(before).all() or not np.isfinite(after).any()), np.inf, 0)
        if not used.any():
            return Movement(f"{name} differs, and is not judged", 0.0, name, used)
    at = int(used.argmax())
    if tolerance and is_judged and used[at] <= 1:
        shift = _distances(before, after) @ tolerance.weights
        if (severity := abs(shift) / (tolerance.together + ROUNDING)) > 1:
            return Movement(f"{name}: all points together, by {shift:+.1%}", severity, name, np.maximum(used, severity))
    ratio = f" (x{after[at] / before[at]:.3g})" if before[at] * after[at] > 0 else ""
    return Movement(f"{_place(old, at)}: {before[at]:.4g} -> {after[at]:.4g}{ratio}", float(used[at]), name, used)


def _flip(old: xr.Dataset, new: xr.Dataset, tolerance: Tolerance | None) -> Movement:
    """A claim near the edge of its rule flips with the seed, so a flip counts as far as its measure moved."""
    moved = _severities(old.ours.values, new.ours.values, tolerance)
    is_open = (old.verdict.values == DEPENDS) | (new.verdict.values == DEPENDS)
    # With the same measure, it is the rule that changed.
    used = np.where((old.verdict.values != new.verdict.values) & ~is_open, np.where(moved > 0, moved, np.inf), 0)
    at = int(np.argmax(used + (old.verdict.values != new.verdict.values)))
    description = f"{_place(old.verdict, at)}: {old.verdict.values[at]} -> {new.verdict.values[at]}"
    return Movement(description, float(used[at]), "verdict", used)


def movements(old: xr.Dataset, new: xr.Dataset, tolerances: Tolerances) -> list[Movement]:
    """One for each variable or coordinate that differs, the worst first. Several seeds count by their median."""
    old, new, found = medians(old), medians(new), []
    for name in map(str, dict.fromkeys([*old.data_vars, *new.data_vars, *old.coords, *new.coords])):
        if name not in old.variables or name not in new.variables:
            found.append(Movement(f"{name} is {'gone' if name in old.variables else 'new'}", np.inf))
        elif dict(old[name].sizes) != dict(new[name].sizes):
            found.append(Movement(f"{name}: shape {dict(old[name].sizes)} -> {dict(new[name].sizes)}", np.inf))
        elif not old[name].variable.equals((after := new[name].transpose(*old[name].dims)).variable):
            is_judged = not any(is_listed(each, name, "examples", "unjudged") for each in (old, new))
            fitting = {key: limits for key, limits in tolerances.items() if len(limits.each) == after.size}
            is_claim = name == "verdict" and "ours" in old and "ours" in new
            found.append(
                _flip(old, new, fitting.get("ours"))
                if is_claim
                else _movement(old[name], after, fitting.get(name), is_judged=is_judged)
            )
    return sorted(found, key=lambda movement: -movement.severity)


def read_tolerances(path: Path) -> dict[str, Tolerances]:
    """By result. A folder with no such file has none."""
    try:
        stored = json.loads(path.read_bytes()) if path.exists() else {}
        return {name: {key: Tolerance(**limits) for key, limits in each.items()} for name, each in stored.items()}
    except (ValueError, TypeError, AttributeError):
        raise KoopmakeError(f"{path} is corrupt. Restore it, or delete it and renew the reference.") from None


def write_tolerances(by_result: dict[str, Tolerances], path: Path) -> None:
    plain = {
        name: {key: limits._asdict() for key, limits in each.items()}
        for name, each in sorted(by_result.items())
        if each
    }
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(each)}" for name, each in plain.items())
    write_files({".json": f"{{\n{lines}\n}}\n".encode()}, path)
