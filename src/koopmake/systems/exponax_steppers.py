"""Trajectories of any exponax stepper, from random smooth starts."""

import inspect
import operator
from collections.abc import Iterator
from typing import Any

import equinox as eqx
import exponax
import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr

from koopmake.data.limits import LARGEST_DATA, LARGEST_STATE, require_at_most
from koopmake.errors import KoopmakeError
from koopmake.storage.netcdf import Streamed
from koopmake.systems.equations import ExponaxSimulation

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
        stepper = kind(
            settings.dimensions, settings.length, settings.points, settings.dt / settings.substeps, **parameters
        )
    except (ValueError, NotImplementedError) as error:
        raise KoopmakeError(f"exponax refuses these settings for {settings.equation}: {error}") from None
    return _with_complex_coefficients(stepper)


def _with_complex_coefficients(stepper: Any) -> Any:
    """exponax 0.2.0 keeps only the real part of its coefficients, which costs dispersive equations their order."""
    derivative = exponax.spectral.build_derivative_operator(
        stepper.num_spatial_dims, stepper.domain_extent, stepper.num_points
    )
    exponents = stepper.dt * np.asarray(stepper._build_linear_operator(derivative), complex)
    # Kassam and Trefethen's mean over a circle, which avoids 0 / 0.
    z = exponents[..., None] + np.exp(2j * np.pi * (np.arange(16) + 0.5) / 16)
    half, whole, second = np.expm1(z / 2) / z, np.expm1(z) / z, (np.expm1(z) - z) / z**2
    third = (second - 0.5) / z
    opening, middle, closing = whole - 3 * second + 4 * third, second - 2 * third, 4 * third - second
    by_scheme = {
        exponax.etdrk.ETDRK1: [whole],
        exponax.etdrk.ETDRK2: [whole, second],
        exponax.etdrk.ETDRK3: [half, whole, opening, 4 * middle, closing],
        exponax.etdrk.ETDRK4: [half, half, half, opening, middle, closing],
    }
    for number, values in enumerate(by_scheme.get(type(stepper._integrator), []), 1):
        coefficient = jnp.asarray(stepper.dt * values.mean(axis=-1))
        stepper = eqx.tree_at(operator.attrgetter(f"_integrator._coef_{number}"), stepper, coefficient)
    return stepper


def simulate_exponax(settings: ExponaxSimulation, random: np.random.Generator) -> Streamed:
    points = settings.trajectories * settings.snapshots * settings.points**settings.dimensions
    require_at_most(settings.points**settings.dimensions, LARGEST_STATE, "points in the grid")
    require_at_most(points, LARGEST_DATA, "values to simulate")
    stepper = _stepper(settings)
    space, channels = ("x", "y")[: settings.dimensions], stepper.num_channels
    size = channels * settings.points**settings.dimensions
    require_at_most(channels * points, LARGEST_DATA, "values to simulate")
    waves = exponax.ic.RandomTruncatedFourierSeries(settings.dimensions, cutoff=settings.wavenumbers, max_one=True)
    starts = exponax.ic.RandomMultiChannelICGenerator([waves] * channels)
    rollout = exponax.rollout(
        exponax.RepeatedStepper(stepper, settings.substeps), settings.snapshots - 1, include_init=True
    )

    @jax.jit
    @jax.vmap
    def solve(seed: jax.Array, peak: jax.Array) -> jax.Array:
        with jax.numpy_rank_promotion("allow"):  # exponax relies on it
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
