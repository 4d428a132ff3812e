"""Invertible, shift-equivariant coordinates for a periodic grid: a Fourier filter, then a learned increasing map."""

import dataclasses
from typing import NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Complex, Float

from koopmake.koopman.autoencoder import Coordinates, on_last_axis
from koopmake.koopman.dmd import MOST_PAIRS, RIDGE, Decomposition, condensed
from koopmake.koopman.dynamics import Dynamics, FourierDynamics, per_mode, scale_modes
from koopmake.koopman.settings import Network, Symmetry
from koopmake.koopman.windows import Windows

CORRECTION_SCALE = 0.1
MOST_ITERATIONS = 40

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


def _mean(fields: Array) -> Array:
    return fields.mean(axis=-1, keepdims=True)


class Filter(eqx.Module):
    """A gain and a phase for each mode but the mean: a power law and a constant, with a correction per mode."""

    gain: Float[Array, ""]
    power: Float[Array, ""]
    phase: Float[Array, ""]
    gain_corrections: Float[Array, " mode"]
    phase_corrections: Float[Array, " mode"]

    @classmethod
    def flat(cls, size: int) -> Self:
        return cls(*jax.device_put([*np.zeros(3, np.float32), *np.zeros((2, size // 2), np.float32)]))

    def logarithms(self, size: int) -> Complex[Array, " mode"]:
        log_wavenumbers = np.log(np.arange(1, len(self.gain_corrections) + 1, dtype=np.float32))
        gains = self.gain + self.power * log_wavenumbers + CORRECTION_SCALE * self.gain_corrections
        phases = self.phase + CORRECTION_SCALE * self.phase_corrections
        return per_mode(jnp.pad(gains, (1, 0)), jnp.pad(phases, (1, 0)), size)


class InvertibleCoordinates(Coordinates):
    """u -> h(filter(u - its mean) + level), with h monotone. The level carries the mean, so nothing is lost.

    The level is set so that the state's mean is a learned blend of the mean before h and the mean after it. The
    first suits a pointwise change of variables. The second suits a potential, which is fixed only up to a constant.
    """

    filter: Filter
    pointwise: MonotoneMap
    blend: Float[Array, ""]
    centre: Float[Array, ""]
    spread: Float[Array, ""]
    """These two place the data among h's knots, and are not trained."""
    size: int = eqx.field(static=True)

    def blank_dynamics(self, settings: Network, random: np.random.Generator) -> Dynamics:
        return FourierDynamics.nearest(np.eye(self.size))

    @classmethod
    def create(cls, settings: Network, size: int, rank: int, random: np.random.Generator) -> Self:
        blend, centre, spread = jax.device_put(list(np.array([0, 0, 1], np.float32)))
        return cls(Filter.flat(size), MonotoneMap.create(random), blend, centre, spread, size)

    def linear_start(self, data: Windows, symmetries: tuple[Symmetry, ...]) -> tuple[Self, np.ndarray]:
        centre = data.snapshots.mean()
        spread = jnp.maximum(data.snapshots.max() - centre, centre - data.snapshots.min())
        dmd = Decomposition.of(condensed(data.pairs(MOST_PAIRS), ["shift"]))
        return dataclasses.replace(self, centre=centre, spread=spread), dmd.whole_matrix(RIDGE)

    @property
    def shape(self) -> tuple[int, int]:
        return self.size, self.size

    def encode_outer(self, states: Float[Array, "... x"]) -> Float[Array, "... x"]:
        return on_last_axis(self._forward, states)

    def decode_outer(self, transformed: Float[Array, "... x"]) -> Float[Array, "... x"]:
        return on_last_axis(self._inverse, transformed)

    @property
    def share_after(self) -> Array:
        """A sine reaches both ends, where a sigmoid would only approach them."""
        return (1 + jnp.sin(self.blend)) / 2

    def _carried_mean(self, spline: Spline, before: Array, after: Array) -> Array:
        return self.share_after * spline.inverse(_mean(after)) + (1 - self.share_after) * _mean(before)

    def _level(self, spline: Spline, filtered: Array, mean: Array) -> Array:
        """Solve for the level by Newton's method, with bisection where that would leave the root's bracket."""

        def newton(level: Array) -> tuple[Array, Array]:
            def excess(level: Array) -> Array:
                return self._carried_mean(spline, filtered + level, spline.forward(filtered + level)) - mean

            value, slope = jax.jvp(excess, (level,), (jnp.ones_like(level),))
            return value, level - value / jax.lax.stop_gradient(slope)

        def refine(state: tuple[Array, ...]) -> tuple[Array, ...]:
            level, low, high, _, count = state
            value, proposal = newton(level)
            low, high = jnp.where(value < 0, level, low), jnp.where(value > 0, level, high)
            better = jnp.where((low <= proposal) & (proposal <= high), proposal, (low + high) / 2)
            return better, low, high, jnp.abs(better - level).max(), count + 1

        def search() -> Array:
            low, high = (mean - extreme(filtered, axis=-1, keepdims=True) for extreme in (jnp.max, jnp.min))
            start: tuple[Array, ...] = mean, low, high, jnp.float32(jnp.inf), jnp.int32(0)
            return jax.lax.while_loop(lambda s: (s[3] > 1e-3) & (s[4] < MOST_ITERATIONS), refine, start)[0]

        # One more step from the root has the root's own gradient.
        return newton(jax.lax.stop_gradient(search()))[1]

    def _forward(self, states: Float[Array, "batch x"]) -> Float[Array, "batch x"]:
        centre, spread = jax.lax.stop_gradient((self.centre, self.spread))
        scaled, spline = (states - centre) / spread, self.pointwise.spline()
        filtered = scale_modes(scaled - _mean(scaled), self.filter.logarithms(self.size))
        return spread * spline.forward(filtered + self._level(spline, filtered, _mean(scaled)))

    def _inverse(self, latent: Float[Array, "batch x"]) -> Float[Array, "batch x"]:
        centre, spread = jax.lax.stop_gradient((self.centre, self.spread))
        after, spline = latent / spread, self.pointwise.spline()
        before = spline.inverse(after)
        unfiltered = scale_modes(before - _mean(before), -self.filter.logarithms(self.size))
        return centre + spread * (unfiltered + self._carried_mean(spline, before, after))
