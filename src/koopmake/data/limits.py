"""How large a user's data and forecasts may be, and the checks on the numbers that they hand over."""

from typing import Any

import numpy as np

from koopmake.errors import KoopmakeError
from koopmake.settings import inert

LARGEST_DATA = 10**9
LARGEST_STATE = 2**20
MOST_TRAJECTORIES = 10**6
LARGEST_CSV = 200 * 10**6

LARGEST_FORECAST = 8 * 2**30


def namespace_of(*arrays: Any) -> Any:
    """jax.numpy if one of them is a JAX array, and otherwise NumPy. Asking imports nothing."""
    return next((array.__array_namespace__() for array in arrays if is_jax(array)), np)


def is_jax(values: Any) -> bool:
    return type(values).__module__.startswith("jax")


def unmasked(values: Any) -> np.ndarray:
    """A plain array, with NaN for masked entries. np.asarray would show whatever lies under the mask."""
    return np.ma.filled(values * 1.0, np.nan) if np.ma.is_masked(values) else np.asarray(values)


def require_finite(array: np.ndarray, name: str) -> None:
    if not np.isfinite(array).all():
        where = tuple(np.argwhere(~np.isfinite(array))[0].tolist())
        raise KoopmakeError(f"{name} holds {array[where]} at index {where}. Fill the gap, or use a part without one.")


def checked_steps(steps: Any, *, bytes_per_step: int = 0, name: str = "steps", least: int = 0) -> int:
    if isinstance(steps, bool) or not isinstance(steps, int | np.integer) or not least <= steps < 2**31:
        raise KoopmakeError(f"{name} should be a whole number from {least} to 2^31 - 1, but it is {steps!r}.")
    if int(steps) * bytes_per_step > LARGEST_FORECAST:
        raise KoopmakeError("The forecast would take more than 8 GB. Ask for fewer steps or states at a time.")
    return int(steps)


@inert
def require_at_most(count: int, limit: int, what: str, remedy: str = "Use a part of it, or a coarser grid.") -> None:
    if count > limit:
        raise KoopmakeError(f"There are {count:,} {what}, and the limit is {limit:,}. {remedy}")
