"""A learned increasing function of one variable, with an inverse in closed form."""

from typing import NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

SEGMENTS = 64
REACH = 2.0
KNOTS = np.linspace(-REACH, REACH, SEGMENTS + 1, dtype=np.float32)
SPACING = 2 * REACH / SEGMENTS
# One step of the optimiser should tilt the whole function more than it dents it.
TREND_SCALE, BUMP_SCALE = 3.0, 0.1
LARGEST_LOG_SLOPE = 20.0


def _over_argument(function: Array, argument: Array, series: Array) -> Array:
    """function / argument for expm1 and log1p, whose ratio and its gradient are 0 / 0 at 0."""
    is_small = jnp.abs(argument) < 1e-2
    return jnp.where(is_small, series, function / jnp.where(is_small, 1, argument))


def _relative_expm1(x: Array) -> Array:
    return _over_argument(jnp.expm1(x), x, 1 + x / 2 + x**2 / 6)


def _relative_log1p(x: Array) -> Array:
    return _over_argument(jnp.log1p(x), x, 1 - x / 2 + x**2 / 3 - x**3 / 4)


class Spline(NamedTuple):
    """Piece i starts at (knot, value) with the given slope, whose logarithm then grows at the rate `bend`.

    The first and last pieces are straight and endless, so both directions are finite for any input.
    """

    pieces: Float[Array, "piece 4"]

    def _piece(self, index: Array) -> Array:
        return jnp.moveaxis(self.pieces.at[index].get(mode="clip"), -1, 0)

    def forward(self, x: Array) -> Array:
        index = jnp.clip(jnp.floor((x + REACH) / SPACING) + 1, 0, SEGMENTS + 1).astype(int)
        knot, value, slope, bend = self._piece(index)
        return value + slope * (x - knot) * _relative_expm1(bend * (x - knot))

    def inverse(self, y: Array) -> Array:
        index = jnp.searchsorted(self.pieces[1:, 1], y, side="right", method="scan_unrolled")
        knot, value, slope, bend = self._piece(index)
        run = (y - value) / slope
        # Where the function is almost flat, rounding can put y past its piece.
        return knot + run * _relative_log1p(jnp.maximum(bend * run, 1e-6 - 1))


class MonotoneMap(eqx.Module):
    """The integral of exp(trend times x, plus a bump at each knot). It can approach any increasing function."""

    trend: Float[Array, ""]
    bumps: Float[Array, " knot"]

    @classmethod
    def create(cls, random: np.random.Generator) -> Self:
        """Almost straight. Exactly straight is a saddle, where no filter has any effect."""
        return cls(*jax.device_put((np.float32(random.normal(scale=0.01)), np.zeros_like(KNOTS))))

    def spline(self) -> Spline:
        """Scaled to pass through the origin with slope 1."""
        middle = SEGMENTS // 2
        log_slopes = TREND_SCALE * self.trend * KNOTS + BUMP_SCALE * (self.bumps - self.bumps[middle])
        log_slopes = jnp.clip(log_slopes, -LARGEST_LOG_SLOPE, LARGEST_LOG_SLOPE)
        slopes, bends = jnp.exp(log_slopes), jnp.diff(log_slopes) / SPACING
        rises = slopes[:-1] * SPACING * _relative_expm1(bends * SPACING)
        # Summed outwards, so that small values near the origin keep their digits.
        values = jnp.concatenate([-jnp.cumsum(rises[:middle][::-1])[::-1], jnp.zeros(1), jnp.cumsum(rises[middle:])])
        starts = jnp.pad(jnp.stack([KNOTS, values, slopes], axis=1), ((1, 0), (0, 0)), mode="edge")
        return Spline(jnp.column_stack([starts, jnp.pad(bends, 1)]))
