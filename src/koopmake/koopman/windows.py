"""Training data on the device: runs of consecutive snapshots, each starting a forecast."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from jaxtyping import Array, Float, Int

from koopmake.koopman.dmd import Pairs

BLOCK = 1024


@partial(jax.jit, donate_argnums=0)
def _write_rows(snapshots: Array, rows: Array, first: int) -> Array:
    return jax.lax.dynamic_update_slice_in_dim(snapshots, rows, first, axis=0)


class Inputs(NamedTuple):
    """The drives of some forecasts, as the weights see them. Either may be None."""

    controls: Any = None
    """(..., time, control), from the start's own row on."""
    features: Any = None
    """(..., feature): functions of the parameters."""


NO_INPUTS = Inputs()


class Windows(eqx.Module):
    """Window i is `snapshots[firsts[i] : firsts[i] + horizon + 1]`. Windows may overlap."""

    snapshots: Float[Array, "snapshot x"]
    firsts: Int[Array, " window"]
    horizon: int = eqx.field(static=True)
    drives: Inputs = NO_INPUTS
    """With a row for each snapshot."""

    @classmethod
    def of_trajectories(cls, trajectories: xr.DataArray | np.ndarray) -> Self:
        """One window per trajectory. A file is read in blocks, so it is never in memory twice."""
        count, length, size = trajectories.shape
        snapshots = jnp.zeros((count * length, size), jnp.float32)
        for first in range(0, count, BLOCK):
            rows = np.asarray(trajectories[first : first + BLOCK], np.float32).reshape(-1, size)
            snapshots = _write_rows(snapshots, rows, first * length).block_until_ready()
        return cls(snapshots, jax.device_put(length * np.arange(count, dtype=np.int32)), length - 1)

    def __len__(self) -> int:
        return len(self.firsts)

    def states(
        self, windows: Int[Array, " batch"], times: Int[Array, "batch time"], starts: np.ndarray | None = None
    ) -> Float[Array, "batch time+1 x"]:
        """Each window's first state, or that `starts` later, and the states at `times` after it."""
        firsts = self.firsts[windows] + (0 if starts is None else starts)
        return self.snapshots[firsts[:, None] + jnp.pad(times, ((0, 0), (1, 0)))]

    def inputs(self, windows: Int[Array, " batch"], starts: np.ndarray | None = None) -> Inputs:
        firsts, (controls, features) = self.firsts[windows] + (0 if starts is None else starts), self.drives
        rows = firsts[:, None] + jnp.arange(self.horizon + 1)[None]
        return Inputs(
            None if controls is None else controls.at[rows].get(mode="clip"),
            None if features is None else features[firsts],
        )

    def every_time(self, batch: int) -> Int[Array, "batch time"]:
        return jnp.broadcast_to(jnp.arange(1, self.horizon + 1), (batch, self.horizon))

    def pair_rows(self, most: int) -> np.ndarray:
        return np.unique(np.asarray(self.firsts)[: max(1, most // self.horizon), None] + np.arange(self.horizon))

    def sampled_steps(self, most: int) -> tuple[np.ndarray, np.ndarray, Inputs]:
        """On the host: states, their successors, and the drives of each step."""
        rows, (controls, features) = self.pair_rows(most), jax.device_get(self.drives)
        inputs = Inputs(
            None if controls is None else controls[rows[:, None] + np.arange(2)],
            None if features is None else features[rows],
        )
        return np.asarray(self.snapshots[rows]), np.asarray(self.snapshots[rows + 1]), inputs

    def pairs(self, most: int) -> Iterator[Pairs]:
        """In blocks on the host, the snapshots of the first windows and their successors."""
        rows = self.pair_rows(most)
        snapshots = np.asarray(self.snapshots[: rows[-1] + 2])  # the rest stays on the device
        for block in np.array_split(rows, -(-len(rows) // 4096)):
            yield snapshots[block].astype(float), snapshots[block + 1].astype(float)
