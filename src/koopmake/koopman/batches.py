"""Every random choice of a training step. They are drawn ahead, on the host, which keeps compilation short."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from koopmake.koopman.settings import Training
from koopmake.koopman.windows import Windows


class Batches(NamedTuple):
    """Each field has the axes (step, batch, ...), or (batch, ...) for one step. None turns a choice off."""

    windows: np.ndarray
    starts: np.ndarray | None
    times: np.ndarray | None
    shifts: np.ndarray | None
    signs: np.ndarray | None


def stratified_times(
    random: np.random.Generator, shape: tuple[int, ...], count: int, horizon: int | np.ndarray
) -> np.ndarray:
    """One time from each of `count` equal parts of 1..horizon, so a mean over them is unbiased."""
    fractions = (np.arange(count) + random.random((*shape, count))) / count
    return 1 + np.minimum(fractions * horizon, horizon - 1).astype(np.int32)


def draw_batches(settings: Training, data: Windows, steps: int, random: np.random.Generator) -> Batches:
    shape = steps, settings.batch_size
    passes = -(-steps * settings.batch_size // len(data))
    order = np.concatenate([random.permutation(len(data)) for _ in range(passes)])
    sampled = settings.sampled_times
    starts, times = None, None
    if sampled and sampled < data.horizon:
        if latest := min(settings.latest_start, data.horizon - 1):
            # Half of the forecasts keep their own start, which is where all tested forecasts begin.
            starts = (random.integers(latest + 1, size=shape) * random.integers(2, size=shape)).astype(np.int32)
        times = stratified_times(random, shape, sampled, data.horizon - (0 if starts is None else starts[..., None]))
    return Batches(
        np.resize(order, shape).astype(np.int32),
        starts,
        times,
        random.integers(data.snapshots.shape[1], size=shape, dtype=np.int32)
        if "shift" in settings.symmetries
        else None,
        random.choice(np.array([-1, 1], np.int32), shape) if "reflect" in settings.symmetries else None,
    )


def gather(data: Windows, batch: Batches) -> tuple[Float[Array, "batch 1+time x"], Array]:
    """One step's states, shifted and reflected as u(x) -> -u(-x), and their times."""
    times = data.every_time(len(batch.windows)) if batch.times is None else jnp.asarray(batch.times)
    states = data.states(jnp.asarray(batch.windows), times, batch.starts)
    if batch.shifts is None and batch.signs is None:
        return states, times
    size = states.shape[-1]
    shifts = 0 if batch.shifts is None else batch.shifts[:, None, None]
    signs = 1 if batch.signs is None else batch.signs[:, None, None]
    points = (signs * jnp.arange(size)[None, None] + shifts) % size
    return jnp.asarray(signs, states.dtype) * jnp.take_along_axis(states, points, -1, mode="clip"), times
