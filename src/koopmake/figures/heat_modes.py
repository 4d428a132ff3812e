"""The linear heat network's modes, slowest first."""

import numpy as np
import xarray as xr

from koopmake.koopman.dynamics import matrix_of
from koopmake.koopman.model import KoopmanModel


def heat_modes(model: KoopmanModel) -> xr.Dataset:
    """Each mode's rate -log(eigenvalue) / dt, shape, and encoder row, and the wavenumber that it should have."""
    eigenvalues, vectors = np.linalg.eig(matrix_of(model.weights))
    order = np.argsort(-np.abs(eigenvalues), kind="stable")
    vectors = vectors[:, order]
    return xr.Dataset(
        {
            "rate": ("mode", -np.log(np.abs(eigenvalues[order])) / model.dt),
            "wavenumber": ("mode", (np.arange(model.rank) + 1) // 2),
            "eigenfunction": (("mode", "x"), model.decode(vectors.real.T)),
            "encoder": (("mode", "x"), np.linalg.solve(vectors, np.asarray(model.weights.inner_encoder)).real),
        },
        coords={"mode": np.arange(model.rank), "x": model.x},
    )
