"""Trajectories of any exponax stepper, from random smooth starts."""

import inspect
from collections.abc import Iterator
from typing import Any

import exponax
import jax
import numpy as np
import xarray as xr

from koopmake.data.limits import LARGEST_DATA, require_at_most
from koopmake.errors import KoopmakeError
from koopmake.storage.netcdf import Streamed
from koopmake.systems.settings import ExponaxSimulation

BLOCK_POINTS = 16_384
STEPPERS: dict[str, Any] = {
    name: stepper
    for module in (exponax.stepper, exponax.stepper.reaction)
    for name, stepper in inspect.getmembers(module, inspect.isclass)
}


def _stepper(settings: ExponaxSimulation) -> Any:
    if settings.equation not in STEPPERS:
        raise KoopmakeError(f"exponax has no equation {settings.equation!r}. It has: {', '.join(STEPPERS)}.")
    kind = STEPPERS[settings.equation]
    allowed = inspect.getfullargspec(inspect.unwrap(kind.__init__)).kwonlyargs
    for name in set(settings.parameters) - set(allowed):
        raise KoopmakeError(f"{settings.equation} has no parameter {name!r}. It has: {', '.join(allowed)}.")
    parameters = {
        name: value if name in ("order", "injection_mode") or isinstance(value, bool) else float(value)
        for name, value in settings.parameters.items()
    }
    try:
        return kind(
            settings.dimensions, settings.length, settings.points, settings.dt / settings.substeps, **parameters
        )
    except (ValueError, NotImplementedError) as error:
        raise KoopmakeError(f"exponax refuses these settings for {settings.equation}: {error}") from None


def simulate_exponax(settings: ExponaxSimulation, random: np.random.Generator) -> Streamed:
    stepper = _stepper(settings)
    space, channels = ("x", "y")[: settings.dimensions], stepper.num_channels
    size = channels * settings.points**settings.dimensions
    require_at_most(settings.trajectories * settings.snapshots * size, LARGEST_DATA, "values to simulate")
    waves = exponax.ic.RandomTruncatedFourierSeries(settings.dimensions, cutoff=settings.wavenumbers, max_one=True)
    starts = exponax.ic.RandomMultiChannelICGenerator([waves] * channels)
    rollout = exponax.rollout(
        exponax.RepeatedStepper(stepper, settings.substeps), settings.snapshots - 1, include_init=True
    )

    @jax.jit
    @jax.vmap
    def solve(seed: jax.Array, peak: jax.Array) -> jax.Array:
        return rollout(settings.offset + peak * starts(settings.points, key=jax.random.key(seed)))

    def blocks() -> Iterator[np.ndarray]:
        block = min(settings.trajectories, max(1, BLOCK_POINTS // size))
        for first in range(0, settings.trajectories, block):
            peaks = settings.amplitude * random.uniform(0.1, 1, block)
            runs = np.asarray(solve(random.integers(2**31, size=block), peaks))[: settings.trajectories - first]
            if not np.isfinite(runs).all():
                raise KoopmakeError(f"The {settings.equation} solver blew up. Raise substeps, or lower the amplitude.")
            yield runs if channels > 1 else runs[:, :, 0]

    grid = np.linspace(0, settings.length, settings.points, endpoint=False)
    coords = {"trajectory": np.arange(settings.trajectories), "time": settings.dt * np.arange(settings.snapshots)}
    coords |= {"channel": np.arange(channels)} if channels > 1 else {}
    coords |= dict.fromkeys(space, grid)
    return Streamed(xr.Dataset(coords=coords), "u", tuple(coords), blocks())
