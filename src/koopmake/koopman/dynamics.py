"""The linear step K, in each form in which a model can hold it."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, Self, cast

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import scipy.linalg
from jaxtyping import Array, Complex, Float

from koopmake.koopman.dmd import RIDGE, nearest_circulant

SLOW_RATE = 1e-3
"""Per step. A change of weight moves slower rates by a fixed amount, and faster ones by a fixed share."""


class Eigensystem(NamedTuple):
    """K's eigenvalues, and what is wanted of its eigenvectors, which may be too many to write out."""

    values: np.ndarray
    vectors: Callable[[np.ndarray], np.ndarray]
    """From the numbers of some eigenvalues to their vectors, as rows."""
    coefficients: Callable[[np.ndarray], np.ndarray]
    """From latent states to their coordinates along every eigenvector."""
    response_sizes: Callable[[Callable[[np.ndarray], np.ndarray]], np.ndarray]
    """The length of each eigenvector's image, under a linear map of real rows that has the dynamics' symmetry."""
    wavenumbers: np.ndarray | None = None
    """(eigenvalue, axis), in waves across the grid."""


class Dynamics(eqx.Module):
    """A kind of K. Its fields are weights. No caller needs it as a dense matrix."""

    @abstractmethod
    def replaced(self, matrix: np.ndarray) -> Self:
        """With `matrix`, in the form of `as_array`, as its K."""

    @abstractmethod
    def as_array(self) -> np.ndarray: ...

    @abstractmethod
    def advance(self, latent: Float[Array, "... rank"], steps: Any, most_steps: int) -> Array:
        """K^p z for each whole p in `steps`, up to `most_steps`: (..., rank) and (..., time) -> (..., time, rank)."""

    @abstractmethod
    def advance_part(self, latent: np.ndarray, fraction: float) -> np.ndarray:
        """A fraction of one step. A negative eigenvalue's power is complex, and its real part swings as a cosine."""

    @abstractmethod
    def eigensystem(self) -> Eigensystem: ...

    @abstractmethod
    def capped(self, cap: float) -> Self:
        """With every eigenvalue larger than `cap` shrunk to it, and the others as they were."""

    @abstractmethod
    def squared(self) -> Self:
        """For twice the time step."""

    def advance_on_host(self, latent: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """As `advance`, for NumPy arrays."""
        return np.asarray(_advance(self, latent, steps, 2 ** int(steps.max()).bit_length() - 1))

    def spectral_radius(self) -> float:
        return float(np.abs(self.eigensystem().values).max())


@eqx.filter_jit
def _advance(dynamics: Dynamics, latent: Any, steps: Any, most_steps: int) -> Array:
    with jax.default_matmul_precision("highest"):
        return dynamics.advance(latent, steps, most_steps)


class MatrixDynamics(Dynamics):
    """A kind that is small enough to be written out."""

    @classmethod
    @abstractmethod
    def nearest(cls, matrix: np.ndarray) -> Self:
        """The K of this kind that is closest to `matrix`."""

    @abstractmethod
    def eigenpairs(self) -> tuple[np.ndarray, np.ndarray]:
        """In double precision. The eigenvectors are the columns."""

    def replaced(self, matrix: np.ndarray) -> Self:
        return self.nearest(matrix)

    def as_array(self) -> np.ndarray:
        identity = np.eye(len(self.eigenpairs()[0]), dtype=np.float32)
        return self.advance_on_host(identity, np.ones(1, np.int32))[:, 0].T.astype(float)

    def eigensystem(self) -> Eigensystem:
        values, vectors = self.eigenpairs()
        return Eigensystem(
            values.astype(complex),
            lambda chosen: vectors.T[chosen],
            lambda latent: latent @ np.linalg.pinv(vectors, 1e-14).T,
            lambda respond: np.linalg.norm(vectors.T @ respond(np.eye(len(values))), axis=1),
        )

    def advance_on_host(self, latent: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """A product with a matrix is as quick in NumPy, and needs no compilation."""
        with np.errstate(all="ignore"):
            return np.asarray(jax.device_get(self).advance(cast(Array, latent), steps, int(steps.max())))

    def advance_part(self, latent: np.ndarray, fraction: float) -> np.ndarray:
        values, vectors = self.eigenpairs()
        return (latent @ (vectors * values.astype(complex) ** fraction @ np.linalg.inv(vectors)).T).real


def _by_squaring(k: Any, apply: Callable[[Any, Any], Any], latent: Any, steps: Any, most_steps: int) -> Any:
    """Powers in NumPy or JAX. `apply(k, z)` takes one step."""
    backend = np if isinstance(k, np.ndarray) and isinstance(latent, np.ndarray) else jnp
    advanced = backend.broadcast_to(latent[..., None, :], (*latent.shape[:-1], steps.shape[-1], latent.shape[-1]))
    steps = backend.broadcast_to(steps, advanced.shape[:-1])[..., None]
    for bit in range(most_steps.bit_length()):
        advanced = backend.where((steps >> bit) & 1, apply(k, advanced), advanced)
        k = apply(k.T, k)
    return advanced


def as_weights(values: np.ndarray) -> Array:
    return jax.device_put(values.astype(np.float32))


def _largest_eigenvalue(matrix: np.ndarray) -> float:
    return float(np.abs(np.linalg.eigvals(matrix.astype(float))).max())


class DenseDynamics(MatrixDynamics):
    matrix: Float[Array, "rank rank"]

    @classmethod
    def nearest(cls, matrix: np.ndarray) -> Self:
        return cls(as_weights(matrix))

    def advance(self, latent: Float[Array, "... rank"], steps: Any, most_steps: int) -> Array:
        return _by_squaring(self.matrix, lambda k, z: z @ k.T, latent, steps, most_steps)

    def advance_part(self, latent: np.ndarray, fraction: float) -> np.ndarray:
        """Without eigenvectors, of which a matrix may have too few."""
        # A singular matrix has no logarithm, and this shift is far below the weights' own rounding.
        k = np.asarray(self.matrix, float) + 1e-12 * np.eye(len(self.matrix))
        return latent @ scipy.linalg.fractional_matrix_power(k, fraction).real.T

    def eigenpairs(self) -> tuple[np.ndarray, np.ndarray]:
        return np.linalg.eig(np.asarray(self.matrix, float))

    def capped(self, cap: float) -> Self:
        k = np.array(self.matrix)
        if not np.isfinite(k).all() or _largest_eigenvalue(k) <= cap:
            return self
        # In the real Schur form each eigenvalue, or conjugate pair, is a diagonal block of its own.
        form, basis = scipy.linalg.schur(k.astype(float))
        for block in np.split(np.arange(len(k)), 1 + np.flatnonzero(np.diag(form, -1) == 0)):
            if (size := _largest_eigenvalue(form[np.ix_(block, block)])) > cap:
                form[np.ix_(block, block)] *= cap / size
        k = (basis @ form @ basis.T).astype(np.float32)
        # Rounding moves the eigenvalues again.
        while (radius := _largest_eigenvalue(k)) > cap:
            k = k * np.float32(cap / radius * (1 - 2e-7))
        return self.nearest(k)

    def squared(self) -> Self:
        return type(self)(self.matrix @ self.matrix)


class DiagonalDynamics(MatrixDynamics):
    factors: Float[Array, " rank"]

    @classmethod
    def nearest(cls, matrix: np.ndarray) -> Self:
        return cls(as_weights(np.diag(matrix)))

    def advance(self, latent: Float[Array, "... rank"], steps: Any, most_steps: int) -> Array:
        return _by_squaring(self.factors, lambda k, z: z * k[(None,) * (z.ndim - 1)], latent, steps, most_steps)

    def eigenpairs(self) -> tuple[np.ndarray, np.ndarray]:
        return np.asarray(self.factors, float), np.eye(len(self.factors))

    def capped(self, cap: float) -> Self:
        return type(self)(as_weights(np.clip(np.asarray(self.factors), -cap, cap)))

    def squared(self) -> Self:
        return type(self)(self.factors**2)


def per_mode(log_gains: Array, phases: Array, size: int) -> Complex[Array, " mode"]:
    """In a real field, the mean and the zigzag mode cannot turn."""
    return jax.lax.complex(log_gains, jnp.where(2 * np.arange(len(phases)) % size, phases, 0))


def scale_modes(fields: Float[Array, "... x"], logarithms: Complex[Array, "... mode"]) -> Float[Array, "... x"]:
    spectra, factors = jnp.broadcast_arrays(jnp.fft.rfft(fields), jnp.exp(logarithms))
    return jnp.fft.irfft(spectra * factors, fields.shape[-1])


class FourierDynamics(MatrixDynamics):
    """Multiplies each Fourier mode by its own number, exp(SLOW_RATE (sinh growth + i sinh turn))."""

    growth: Float[Array, " mode"]
    turn: Float[Array, " mode"]
    size: int = eqx.field(static=True)

    @classmethod
    def _of(cls, logarithms: np.ndarray, size: int) -> Self:
        growth, turn = map(as_weights, np.arcsinh(np.array([logarithms.real, logarithms.imag]) / SLOW_RATE))
        return cls(growth, turn, size)

    @classmethod
    def nearest(cls, matrix: np.ndarray) -> Self:
        # A circulant matrix's eigenvalues are the Fourier transform of its first column.
        factors = np.fft.rfft(nearest_circulant(matrix)[:, 0])
        return cls._of(np.log(np.where(np.abs(factors) > RIDGE, factors, RIDGE)), len(matrix))

    def logarithms(self) -> Complex[Array, " mode"]:
        return SLOW_RATE * per_mode(jnp.sinh(self.growth), jnp.sinh(self.turn), self.size)

    def advance(self, latent: Float[Array, "... rank"], steps: Any, most_steps: int) -> Array:
        return scale_modes(
            latent[..., None, :], jnp.multiply(*jnp.broadcast_arrays(steps[..., None], self.logarithms()))
        )

    def advance_on_host(self, latent: np.ndarray, steps: np.ndarray) -> np.ndarray:
        return np.asarray(_advance(self, latent, steps, 0))

    def eigenpairs(self) -> tuple[np.ndarray, np.ndarray]:
        factors = np.exp(np.asarray(self.logarithms(), complex))
        both_signs = np.concatenate([factors, factors[(self.size - 1) // 2 : 0 : -1].conj()])
        return both_signs, scipy.linalg.dft(self.size, "sqrtn").conj()

    def capped(self, cap: float) -> Self:
        # A hair under, so that rounding cannot lift an eigenvalue past the cap.
        highest = float(np.arcsinh((np.log(cap) - 1e-12) / SLOW_RATE))
        return type(self)(jnp.minimum(self.growth, highest), self.turn, self.size)

    def squared(self) -> Self:
        return self._of(2 * np.asarray(self.logarithms()), self.size)


class Forcing(eqx.Module):
    """What the controls add to a step, as in `DrivenStep`."""

    inputs: Float[Array, "push rank"]
    bilinear: Array | None
    """(push times rank, rank), since the optimiser does best on matrices."""

    @classmethod
    def of(cls, inputs: np.ndarray, bilinear: np.ndarray | None) -> Self:
        return cls(as_weights(inputs), None if bilinear is None else as_weights(bilinear.reshape(-1, inputs.shape[1])))

    def added(self, latent: Any, pushes: Any) -> Any:
        """(..., rank) and (..., push) -> (..., rank), in NumPy or JAX."""
        if self.bilinear is None:
            return pushes @ self.inputs
        products = (latent @ self.bilinear.T).reshape(*latent.shape[:-1], *self.inputs.shape)
        return pushes @ self.inputs + (pushes[..., None] * products).sum(axis=-2)

    def path(self, dynamics: Dynamics, latent: Array, controls: Array) -> Array:
        """(..., rank) and (..., time, control) -> (..., time, rank), from the start on."""

        def step(now: Array, pushes: Array) -> tuple[Array, Array]:
            later = dynamics.advance(now, np.ones(1, np.int32), 1)[..., 0, :] + self.added(now, pushes)
            return later, later

        pushes = jnp.concatenate([controls[..., :-1, :], controls[..., 1:, :]], axis=-1)
        later = jax.lax.scan(step, latent, jnp.moveaxis(pushes, -2, 0))[1]
        return jnp.moveaxis(jnp.concatenate([latent[None], later]), 0, -2)
