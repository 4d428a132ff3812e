"""Fig 8: one function through the learned encoder and through the real, orthonormal DFT."""

import numpy as np
import xarray as xr

from koopmake.figures.heat_modes import heat_modes
from koopmake.jobs.task import Task
from koopmake.koopman.model import KoopmanModel


def run(task: Task) -> xr.Dataset:
    modes = heat_modes(KoopmanModel(task.read("model")))
    # A narrow bump off the centre has both a sine and a cosine part in every mode.
    state = np.exp(-8 * (modes.x - 1) ** 2)
    angle = modes.wavenumber * modes.x
    basis = xr.where((modes["mode"] % 2 == 1) | (modes["mode"] == 0), np.cos(angle), np.sin(angle))
    basis = basis / np.sqrt((basis**2).sum("x"))
    return xr.Dataset({"state": state, "dft": basis @ state, "encoded": modes.encoder @ state})
