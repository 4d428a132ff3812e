"""The parts of the shift-equivariant model, for periodic grids: an invertible encoder, and K per Fourier mode."""

from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Complex, Float

from koopmake.koopman.monotone import MonotoneMap, Spline

CORRECTION_SCALE = 0.1
SLOW_RATE = 1e-3
"""Per step. A change of weight moves slower rates by a fixed amount, and faster ones by a fixed share."""
MOST_ITERATIONS = 40


def _per_mode(log_gains: Array, phases: Array, size: int) -> Complex[Array, " mode"]:
    """In a real field, the mean and the zigzag mode cannot turn."""
    return jax.lax.complex(log_gains, jnp.where(2 * np.arange(len(phases)) % size, phases, 0))


def _scale_modes(fields: Float[Array, "... x"], logarithms: Complex[Array, "... mode"]) -> Float[Array, "... x"]:
    spectra, factors = jnp.broadcast_arrays(jnp.fft.rfft(fields), jnp.exp(logarithms))
    return jnp.fft.irfft(spectra * factors, fields.shape[-1])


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

    def logarithms(self, size: int) -> Complex[Array, " 1+mode"]:
        log_wavenumbers = np.log(np.arange(1, len(self.gain_corrections) + 1, dtype=np.float32))
        gains = self.gain + self.power * log_wavenumbers + CORRECTION_SCALE * self.gain_corrections
        phases = self.phase + CORRECTION_SCALE * self.phase_corrections
        return _per_mode(jnp.pad(gains, (1, 0)), jnp.pad(phases, (1, 0)), size)


class InvertibleMap(eqx.Module):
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

    @classmethod
    def create(cls, size: int, random: np.random.Generator) -> Self:
        blend, centre, spread = jax.device_put(list(np.array([0, 0, 1], np.float32)))
        return cls(Filter.flat(size), MonotoneMap.create(random), blend, centre, spread, size)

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

    def __call__(self, states: Float[Array, "batch x"]) -> Float[Array, "batch x"]:
        centre, spread = jax.lax.stop_gradient((self.centre, self.spread))
        scaled, spline = (states - centre) / spread, self.pointwise.spline()
        filtered = _scale_modes(scaled - _mean(scaled), self.filter.logarithms(self.size))
        return spread * spline.forward(filtered + self._level(spline, filtered, _mean(scaled)))

    def inverse(self, latent: Float[Array, "batch x"]) -> Float[Array, "batch x"]:
        centre, spread = jax.lax.stop_gradient((self.centre, self.spread))
        after, spline = latent / spread, self.pointwise.spline()
        before = spline.inverse(after)
        unfiltered = _scale_modes(before - _mean(before), -self.filter.logarithms(self.size))
        return centre + spread * (unfiltered + self._carried_mean(spline, before, after))


class ModeRates(eqx.Module):
    """A K that multiplies each Fourier mode by its own number, exp(SLOW_RATE (sinh growth + i sinh turn))."""

    growth: Float[Array, " mode"]
    turn: Float[Array, " mode"]

    @classmethod
    def of(cls, logarithms: np.ndarray) -> Self:
        parts = np.arcsinh(np.array([logarithms.real, logarithms.imag]) / SLOW_RATE)
        return cls(*jax.device_put(list(parts.astype(np.float32))))

    def logarithms(self, size: int) -> Complex[Array, " mode"]:
        return SLOW_RATE * _per_mode(jnp.sinh(self.growth), jnp.sinh(self.turn), size)

    def capped(self, cap: float) -> Self:
        # A hair under, so that rounding cannot lift an eigenvalue of the whole matrix past the cap.
        return type(self)(jnp.minimum(self.growth, float(np.arcsinh((np.log(cap) - 1e-12) / SLOW_RATE))), self.turn)

    def advance(self, latent: Float[Array, "... x"], steps: Array) -> Float[Array, "... time x"]:
        exponents = jnp.multiply(*jnp.broadcast_arrays(steps[..., None], self.logarithms(latent.shape[-1])))
        return _scale_modes(latent[..., None, :], exponents)
