"""The equivariant model's filter, pointwise map and rates, beside those of Cole-Hopf."""

import jax.numpy as jnp
import numpy as np
import xarray as xr

from koopmake.jobs.task import Task
from koopmake.koopman.equivariant import InvertibleMap, ModeRates
from koopmake.koopman.model import KoopmanModel
from koopmake.pde.equations import ADVECTION, DIFFUSION, EQUATIONS

ARGUMENTS = np.linspace(-5, 1.5, 66)


def run(task: Task) -> xr.Dataset:
    model = KoopmanModel(task.read("model"))
    encoder, dynamics, size = model.weights.outer_encoder, model.weights.dynamics, model.weights.size
    assert isinstance(encoder, InvertibleMap) and isinstance(dynamics, ModeRates)
    wavenumbers = np.arange(1, size // 2)
    exact_gain = ADVECTION / (2 * DIFFUSION) / wavenumbers
    learned = np.exp(np.asarray(encoder.filter.logarithms(size)))[wavenumbers]
    # Any factor can move from the filter into the map. This one gives the first mode the exact gain.
    factor = np.copysign(exact_gain[0] / abs(learned[0]), learned[0].imag)
    stretch = factor * float(encoder.spread)
    mapped = 1 + stretch * np.asarray(encoder.pointwise.spline().forward(jnp.asarray(ARGUMENTS / stretch)))
    spacing = model.x[1] - model.x[0]
    half_cell = wavenumbers * spacing / 2
    # A shift of the latent field changes nothing either. Seeds differ in whether they lag or lead, so all lag here.
    lag = abs(np.angle(factor * learned / 1j))
    return xr.Dataset(
        {
            "gain": ("wavenumber", abs(factor * learned)),
            "exact_gain": ("wavenumber", exact_gain),
            "phase": ("wavenumber", np.pi / 2 - lag),
            "grid_gain": ("wavenumber", exact_gain * half_cell / np.sin(half_cell)),
            "grid_phase": ("wavenumber", np.pi / 2 - half_cell),
            "pointwise": ("argument", mapped),
            "exact_pointwise": ("argument", np.exp(ARGUMENTS)),
            "rate": ("wavenumber", -np.asarray(dynamics.logarithms(size)).real[wavenumbers] / model.dt),
            "exact_rate": ("wavenumber", -EQUATIONS["burgers"].linear(wavenumbers, spacing)),
        },
        {"wavenumber": wavenumbers, "argument": ARGUMENTS},
    )
