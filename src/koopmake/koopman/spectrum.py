"""K's eigenvalues, and the patterns in space that belong to them."""

import jax
import numpy as np
import xarray as xr

from koopmake.koopman.autoencoder import Autoencoder
from koopmake.koopman.compiling import precise_jit
from koopmake.koopman.dynamics import matrix_of
from koopmake.koopman.layout import Layout
from koopmake.koopman.rollout import Rollout


@precise_jit
def _decoder_slope(weights: Autoencoder) -> jax.Array:
    """(x, rank), at the encoding of the origin. For a linear model it is the decoder itself."""
    return jax.jacfwd(weights.decode)(weights.encode(jax.numpy.zeros(weights.size)))


def spectrum_of(rollout: Rollout, layout: Layout, dt: float) -> xr.Dataset:
    values, vectors = np.linalg.eig(matrix_of(rollout.weights))
    order = np.lexsort((-values.imag, -np.abs(values)))
    values, frame = values[order].astype(complex), rollout.frame
    modes = frame.expanded((np.asarray(_decoder_slope(rollout.weights)) @ vectors[:, order]).T)
    modes = modes if frame.scale is None else modes * frame.scale
    modes = modes / np.maximum(np.linalg.norm(modes, axis=1, keepdims=True), np.finfo(float).tiny)
    shapes = layout.labelled(modes.real, ["mode"]) + 1j * layout.labelled(modes.imag, ["mode"])
    with np.errstate(divide="ignore"):
        rates = np.log(np.abs(values)) / dt + 1j * np.angle(values) / dt
    return (
        shapes.rename({name: "modes" if len(shapes) == 1 else f"modes_{name}" for name in shapes})
        .assign(eigenvalue=("mode", values), continuous_eigenvalue=("mode", rates))
        .assign_coords(mode=np.arange(len(values)))
    )
