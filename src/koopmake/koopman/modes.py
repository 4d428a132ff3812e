"""Linear maps of fields on a periodic grid that commute with its shifts: a small matrix for each Fourier mode."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import scipy.linalg
from jaxtyping import Array, Float

from koopmake.data.limits import namespace_of
from koopmake.koopman.autoencoder import precise_jit
from koopmake.koopman.coordinates.networks import Perceptron
from koopmake.koopman.dmd import Pairs
from koopmake.koopman.dynamics import Dynamics, Eigensystem, as_weights

SYMBOL_WIDTH = 32
CORRECTION_SCALE = 0.04
"""Of the learned part of K. Its powers magnify any change."""
LARGEST_START = 1.05


class Grid(NamedTuple):
    """Fields are flat, with their channels varying fastest. Spectra are (..., mode, channel), as rfftn orders them."""

    shape: tuple[int, ...]

    @property
    def points(self) -> int:
        return math.prod(self.shape)

    @property
    def _axes(self) -> tuple[int, ...]:
        return tuple(range(-len(self.shape) - 1, -1))

    @property
    def _half(self) -> tuple[int, ...]:
        return *self.shape[:-1], self.shape[-1] // 2 + 1

    def spectra(self, fields: Any) -> Any:
        leading, fft = fields.shape[:-1], namespace_of(fields).fft
        spectra = fft.rfftn(fields.reshape(*leading, *self.shape, fields.shape[-1] // self.points), axes=self._axes)
        return spectra.reshape(*leading, math.prod(self._half), spectra.shape[-1])

    def fields(self, spectra: Any) -> Any:
        (*leading, _, channels), fft = spectra.shape, namespace_of(spectra).fft
        fields = fft.irfftn(spectra.reshape(*leading, *self._half, channels), self.shape, self._axes)
        return fields.reshape(*leading, self.points * channels)

    def whole_spectra(self, fields: np.ndarray) -> np.ndarray:
        """With the modes of both signs, as fftn orders them."""
        spectra = np.fft.fftn(fields.reshape(*fields.shape[:-1], *self.shape, -1), axes=self._axes)
        return spectra.reshape(*fields.shape[:-1], self.points, -1)

    def wavenumbers(self, *, is_whole: bool = False) -> np.ndarray:
        """(mode, axis)"""
        indices = np.indices(self.shape if is_whole else self._half).reshape(len(self.shape), -1).T
        return np.where(2 * indices > self.shape, indices - self.shape, indices)

    def places(self, wavenumbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where a spectrum holds each, and whether it holds it only as its opposite's conjugate."""
        is_opposite = wavenumbers[:, -1] % self.shape[-1] >= self._half[-1]
        held = np.where(is_opposite[:, None], -wavenumbers, wavenumbers) % self.shape
        return np.ravel_multi_index(tuple(held.T), self._half), is_opposite

    def descriptors(self) -> np.ndarray:
        """(mode, feature): smooth functions of the wavenumber, from which derivatives and integrals are easily made."""
        waves = self.wavenumbers()
        squares = (waves**2).sum(axis=1, keepdims=True)
        parts = [waves / np.sqrt(1 + squares), waves / (1 + squares), np.log1p(squares) / 4, 1 / (1 + squares)]
        parts += [np.sin(n * np.log1p(squares) / 2 + n) for n in (2, 3, 4.5, 6.5)]
        return np.hstack([*parts, 1 / np.sqrt(1 + squares), squares / max(squares.max(), 1)]).astype(np.float32)


def _as_real(matrices: Array) -> Array:
    """(mode, out, in), to act on real parts and then imaginary ones. XLA multiplies those ten times faster."""
    return jnp.block([[matrices.real, -matrices.imag], [matrices.imag, matrices.real]])


def _by_real_rows(function: Callable[[Array], Array], spectra: Array) -> Array:
    """Apply a function of (mode, row, real parts and then imaginary ones) to (..., mode, channel)."""
    rows = spectra.reshape(-1, *spectra.shape[-2:])
    result = function(jnp.concatenate([rows.real, rows.imag], axis=-1).swapaxes(0, 1)).swapaxes(0, 1)
    return jax.lax.complex(*jnp.split(result, 2, axis=-1)).reshape(*spectra.shape[:-1], result.shape[-1] // 2)


def times(matrices: Array, spectra: Array) -> Array:
    """(mode, out, in) and (..., mode, in) -> (..., mode, out)"""
    return _by_real_rows(lambda rows: jnp.einsum("moi,mri->mro", _as_real(matrices), rows), spectra)


class ModeNetwork(eqx.Module):
    """A complex matrix for each mode, as a small network of the wavenumber. Its size does not grow with the grid."""

    network: Perceptron
    inputs: int = eqx.field(static=True)

    @classmethod
    def create(cls, grid: Grid, shape: tuple[int, int], depth: int, gain: float, random: np.random.Generator) -> Self:
        widths = grid.descriptors().shape[1], *[SYMBOL_WIDTH] * depth, 2 * math.prod(shape)
        return cls(Perceptron.create(widths, gain, random), shape[1])

    def __call__(self, grid: Grid) -> Array:
        real, imaginary = jnp.split(self.network(jnp.asarray(grid.descriptors())), 2, axis=1)
        return jax.lax.complex(real, imaginary).reshape(len(real), -1, self.inputs)


class ModeDynamics(Dynamics):
    """A fixed matrix for each mode, which starts as DMD, and a learned correction that is smooth in the wavenumber."""

    base: Float[Array, "2 mode channel channel"]
    """Its real and imaginary parts."""
    correction: ModeNetwork | None
    grid: Grid = eqx.field(static=True)

    @classmethod
    def identity(cls, grid: Grid, channels: int, random: np.random.Generator | None) -> Self:
        """With no generator it has nothing to learn."""
        base = np.zeros((2, len(grid.wavenumbers()), channels, channels))
        base[0] = np.eye(channels)
        return cls(
            as_weights(base), ModeNetwork.create(grid, (channels, channels), 2, 0, random) if random else None, grid
        )

    def _learned(self) -> Any:
        return CORRECTION_SCALE * self.correction(self.grid) if self.correction else 0

    def matrices(self) -> Array:
        """A mode whose opposite is held too must act as its conjugate does, or a real field would not stay real."""
        matrices = jax.lax.complex(*jax.lax.stop_gradient(self.base)) + self._learned()
        opposites, is_absent = self.grid.places(-self.grid.wavenumbers())
        return jnp.where(is_absent[:, None, None], matrices, (matrices + matrices[opposites].conj()) / 2)

    def _on_host(self) -> np.ndarray:
        return np.asarray(_matrices(self), complex)

    def replaced(self, matrix: np.ndarray) -> Self:
        """`matrix` is (mode, channel, channel)."""
        correction = self.correction and dataclasses.replace(
            self.correction, network=self.correction.network.silenced()
        )
        return type(self)(as_weights(np.array([matrix.real, matrix.imag])), correction, self.grid)

    def _whole(self) -> np.ndarray:
        places, is_opposite = self.grid.places(self.grid.wavenumbers(is_whole=True))
        matrices = self._on_host()[places]
        return np.where(is_opposite[:, None, None], matrices.conj(), matrices)

    def as_array(self) -> np.ndarray:
        """(wavenumber..., channel, channel), as fftn orders them."""
        return self._whole().reshape(*self.grid.shape, *self.base.shape[2:])

    def advance(self, latent: Float[Array, "... rank"], steps: Any, most_steps: int) -> Array:
        spectra = self.grid.spectra(jnp.asarray(latent))[..., None, :, :].repeat(steps.shape[-1], axis=-3)
        steps = jnp.broadcast_to(steps, spectra.shape[:-2]).reshape(1, -1, 1)

        def by_squaring(rows: Array) -> Array:
            k = _as_real(self.matrices())
            for bit in range(most_steps.bit_length()):
                rows, k = jnp.where((steps >> bit) & 1, jnp.einsum("moi,mri->mro", k, rows), rows), k @ k
            return rows

        return self.grid.fields(_by_real_rows(by_squaring, spectra))

    def advance_part(self, latent: np.ndarray, fraction: float) -> np.ndarray:
        values, vectors = np.linalg.eig(self._on_host())
        powers = vectors * values[:, None] ** fraction @ np.linalg.pinv(vectors)
        return self.grid.fields((powers @ self.grid.spectra(latent)[..., None])[..., 0])

    def spectral_radius(self) -> float:
        return float(np.abs(np.linalg.eigvals(self._on_host())).max())

    def eigensystem(self) -> Eigensystem:
        (values, vectors), grid, channels = np.linalg.eig(self._whole()), self.grid, self.base.shape[-1]
        waves = grid.wavenumbers(is_whole=True)

        def written_out(chosen: np.ndarray) -> np.ndarray:
            modes, branches = np.divmod(chosen, channels)
            phases = np.exp(
                2j * np.pi * (waves[modes] / grid.shape) @ np.indices(grid.shape).reshape(len(grid.shape), -1)
            )
            return (phases[..., None] * vectors[modes, :, branches][:, None]).reshape(len(chosen), -1)

        def coefficients(latent: np.ndarray) -> np.ndarray:
            spectra = grid.whole_spectra(latent)[..., None] / grid.points
            return (np.linalg.pinv(vectors) @ spectra).reshape(latent.shape)

        def response_sizes(respond: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
            # The response to a spike in each channel holds that to every wave.
            gains = grid.whole_spectra(respond(np.eye(channels, channels * grid.points))).transpose(1, 2, 0)
            return np.sqrt(grid.points) * np.linalg.norm(gains @ vectors, axis=1).ravel()

        return Eigensystem(values.ravel(), written_out, coefficients, response_sizes, waves.repeat(channels, axis=0))

    def capped(self, cap: float) -> Self:
        if not np.isfinite(matrices := self._on_host()).all() or self.spectral_radius() <= cap:
            return self
        wanted = _capped(matrices, cap)
        capped, margin = self, np.zeros(len(matrices))
        # Rounding moves the eigenvalues again.
        while (radii := np.abs(np.linalg.eigvals(capped._on_host())).max(axis=1)).max() > cap:
            margin = np.where(radii > cap, 2 * margin + 2e-7, margin)
            change = wanted * (1 - margin[:, None, None]) - matrices
            capped = dataclasses.replace(
                self, base=as_weights(np.add(np.asarray(self.base), [change.real, change.imag]))
            )
        return capped

    def squared(self) -> Self:
        return self.replaced(np.linalg.matrix_power(self._on_host(), 2))


_matrices = precise_jit(ModeDynamics.matrices)


def _capped(matrices: np.ndarray, cap: float) -> np.ndarray:
    capped = matrices.copy()
    for mode in np.flatnonzero(np.abs(np.linalg.eigvals(matrices)).max(axis=1) > cap):
        form, basis = scipy.linalg.schur(matrices[mode], "complex")
        np.fill_diagonal(form, np.diag(form) / np.maximum(np.abs(np.diag(form)) / cap, 1))
        capped[mode] = basis @ form @ basis.conj().T
    return capped


def dmd_by_mode(grid: Grid, pairs: Pairs, features: np.ndarray | None, *, is_near_rest: bool) -> list[np.ndarray]:
    """The least-squares matrices (mode, variable, variable), and then their slope along each of the features.

    Near rest, small states count most. A mode then has its own rate, and not that of the modes that force it.
    """
    sizes = np.mean(np.square(pairs[0], dtype=float), axis=1)
    weights = 1 / (sizes / sizes.mean() + 0.01) if is_near_rest else np.ones(len(sizes))
    factors = np.column_stack([np.ones(len(pairs[0])), *([] if features is None else [features])])
    same, lagged = np.zeros((2, 1, 1, 1), complex)
    for rows in np.array_split(np.arange(len(factors)), -(-pairs[0].size // 10**6)):
        now, later = (grid.spectra(weights[rows, None] * states[rows]).swapaxes(0, 1) for states in pairs)
        now = (factors[rows, :, None] * now[:, :, None]).reshape(*now.shape[:2], -1)
        same, lagged = same + now.conj().swapaxes(1, 2) @ now, lagged + now.conj().swapaxes(1, 2) @ later
    # A mode that holds only rounding decays at once.
    ridge = 1e-12 * np.abs(same).max() + 1e-9 * np.abs(same).max(axis=(1, 2), keepdims=True) + np.finfo(float).tiny
    solved = np.linalg.solve(same + ridge * np.eye(same.shape[1]), lagged)
    matrices, *slopes = (part.swapaxes(1, 2) for part in np.split(solved, factors.shape[1], axis=1))
    return [_capped(matrices, LARGEST_START), *slopes]
