"""K as a matrix on the host, in double precision, whichever way the model stores it."""

import jax
import numpy as np
import scipy.linalg

from koopmake.koopman.autoencoder import Autoencoder
from koopmake.koopman.equivariant import ModeRates


def matrix_of(model: Autoencoder) -> np.ndarray:
    if isinstance(model.dynamics, ModeRates):
        factors = np.exp(np.asarray(model.dynamics.logarithms(model.size), complex))
        return scipy.linalg.circulant(np.fft.irfft(factors, model.size))
    k = np.asarray(model.dynamics, float)
    return k if k.ndim == 2 else np.diag(k)


def spectral_radius(k: np.ndarray) -> float:
    return float(np.abs(np.linalg.eigvals(k)).max())


def capped(model: Autoencoder, cap: float) -> Autoencoder:
    """With every eigenvalue larger than `cap` shrunk to it, and the others as they were."""
    if isinstance(model.dynamics, ModeRates):
        return model.with_dynamics(model.dynamics.capped(cap))
    k = np.array(model.dynamics)
    if k.ndim == 1:
        return model.with_dynamics(jax.device_put(np.clip(k, -cap, cap)))
    if np.isfinite(k).all() and spectral_radius(k.astype(float)) > cap:
        # In the real Schur form each eigenvalue, or conjugate pair, is a diagonal block of its own.
        # Eigenvectors would do too, but K may have too few.
        form, basis = scipy.linalg.schur(k.astype(float))
        for block in np.split(np.arange(len(k)), 1 + np.flatnonzero(np.diag(form, -1) == 0)):
            if (size := spectral_radius(form[np.ix_(block, block)])) > cap:
                form[np.ix_(block, block)] *= cap / size
        k = (basis @ form @ basis.T).astype(np.float32)
        # Rounding moves the eigenvalues again.
        while (radius := spectral_radius(k.astype(float))) > cap:
            k = k * np.float32(cap / radius * (1 - 2e-7))
    return model.with_dynamics(jax.device_put(k))
