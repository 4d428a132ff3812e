"""Fig 7: the learned decay rates and eigenfunctions of the heat equation."""

import numpy as np
import xarray as xr

from koopmake.figures.heat_modes import heat_modes
from koopmake.jobs.task import Task
from koopmake.koopman.model import KoopmanModel


def run(task: Task) -> xr.Dataset:
    modes = heat_modes(KoopmanModel(task.read("model")))
    spectra = np.abs(np.fft.fft(modes.eigenfunction)) ** 2
    is_own = np.abs(np.fft.fftfreq(modes.sizes["x"], 1 / modes.sizes["x"])) == modes.wavenumber.values[:, None]
    purity = (spectra * is_own).sum(axis=1) / spectra.sum(axis=1)
    return modes.drop_vars("encoder").assign(exact_rate=modes.wavenumber**2, purity=("mode", purity))
