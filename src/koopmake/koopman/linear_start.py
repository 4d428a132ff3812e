"""The best linear model of the data (DMD): the baseline, and where fast training starts."""

from typing import cast

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import scipy.linalg

from koopmake.koopman.autoencoder import Autoencoder
from koopmake.koopman.equivariant import ModeRates
from koopmake.koopman.losses import FLOOR
from koopmake.koopman.networks import OuterNetwork
from koopmake.koopman.settings import Symmetry
from koopmake.koopman.windows import Windows

MOST_PAIRS = 150_000
RIDGE = 1e-9


def _symmetrised(moment: np.ndarray, symmetries: tuple[Symmetry, ...]) -> np.ndarray:
    """The second moment that the data would have with all its shifted and reflected copies."""
    points = np.arange(len(moment))
    if "shift" in symmetries:
        moment = scipy.linalg.circulant(moment[(points[:, None] + points) % len(points), points].mean(axis=1))
    if "reflect" in symmetries:
        moment = (moment + moment[np.ix_(-points, -points)]) / 2
    return moment


def _moments(data: Windows, symmetries: tuple[Symmetry, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Sums of u u' and of (next u) u', each pair scaled by u's size because the losses are relative."""
    size = data.snapshots.shape[1]
    firsts = np.asarray(data.firsts)[: max(1, MOST_PAIRS // data.horizon)]
    rows = np.unique(firsts[:, None] + np.arange(data.horizon))
    snapshots = np.asarray(data.snapshots)
    same, lagged = np.zeros((2, size, size))
    for block in np.array_split(rows, -(-len(rows) // 4096)):
        now, later = snapshots[block].astype(float), snapshots[block + 1].astype(float)
        weighted = now / (np.mean(now**2, axis=1, keepdims=True) + FLOOR)
        same += now.T @ weighted
        lagged += later.T @ weighted
    return _symmetrised(same, symmetries), _symmetrised(lagged, symmetries)


def principal_energies(data: Windows, symmetries: tuple[Symmetry, ...]) -> np.ndarray:
    """The largest first."""
    return np.linalg.eigvalsh(_moments(data, symmetries)[0])[::-1]


def _fourier_start(model: Autoencoder, data: Windows) -> Autoencoder:
    # A circulant matrix's eigenvalues are the Fourier transform of its first column.
    same, lagged = (np.fft.rfft(moment[:, 0]) for moment in _moments(data, ("shift",)))
    ridge = RIDGE * same.real.max() + np.finfo(float).tiny
    # A mode that the data never visits, such as a zero mean, starts as conserved.
    ratios = (lagged + ridge) / (same.real + ridge)
    centre = data.snapshots.mean()
    spread = jnp.maximum(data.snapshots.max() - centre, centre - data.snapshots.min())
    placed = eqx.tree_at(lambda m: (m.outer_encoder.centre, m.outer_encoder.spread), model, (centre, spread))
    return placed.with_dynamics(ModeRates.of(np.log(np.where(np.abs(ratios) > RIDGE, ratios, RIDGE))))


def linear_start(model: Autoencoder, data: Windows, symmetries: tuple[Symmetry, ...]) -> Autoencoder:
    """`model` with silent outer networks, the leading principal directions, and K by least squares."""
    if isinstance(model.dynamics, ModeRates):
        return _fourier_start(model, data)
    same, lagged = _moments(data, symmetries)
    energies, directions = np.linalg.eigh(same)
    energies, directions = energies[::-1][: model.rank], directions[:, ::-1][:, : model.rank]
    # The ridge leaves K zero in directions that the data never visits, such as a conserved zero mean.
    dynamics = directions.T @ lagged @ directions / (energies + RIDGE * energies[0] + np.finfo(float).tiny)
    inner = directions.T, dynamics if model.dynamics.ndim == 2 else np.diag(dynamics), directions
    encoder, dynamics, decoder = (jax.device_put(matrix.astype(np.float32)) for matrix in inner)
    outer_encoder, outer_decoder = (
        cast(OuterNetwork, n).silenced() for n in (model.outer_encoder, model.outer_decoder)
    )
    return Autoencoder(outer_encoder, encoder, dynamics, decoder, outer_decoder)
