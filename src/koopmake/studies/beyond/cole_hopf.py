"""The equivariant model's filter, pointwise map and rates, beside those of Cole-Hopf."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from koopmake.pipeline.job import Task
from koopmake.studies.paper.examples import read_model
from koopmake.studies.style import BLACK, BLUE, FULL_WIDTH, VERMILION, show_range
from koopmake.systems.equations import ADVECTION, DIFFUSION, EQUATIONS

ARGUMENTS = np.linspace(-5, 1.5, 66)


def learned_transform(task: Task) -> xr.Dataset:
    import jax.numpy as jnp

    from koopmake.koopman.coordinates.invertible import InvertibleCoordinates
    from koopmake.koopman.dynamics import FourierDynamics

    model = read_model(task.path("model"))
    encoder, dynamics, size = model.weights.coordinates, model.weights.dynamics, model.weights.size
    assert isinstance(encoder, InvertibleCoordinates) and isinstance(dynamics, FourierDynamics)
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
            "rate": ("wavenumber", -np.asarray(dynamics.logarithms()).real[wavenumbers] / model.dt),
            "exact_rate": ("wavenumber", -EQUATIONS["burgers"].linear(wavenumbers, spacing)),
        },
        {"wavenumber": wavenumbers, "argument": ARGUMENTS},
    )


def draw_learned_transform(numbers: xr.Dataset) -> Figure:
    figure = Figure((FULL_WIDTH, 4.8))
    gain, phase, pointwise, rate = figure.subplots(2, 2).ravel()
    pairs = {
        gain: (numbers.gain, numbers.exact_gain),
        phase: (numbers.phase, xr.full_like(numbers.phase, np.pi / 2)),
        pointwise: (numbers.pointwise, numbers.exact_pointwise),
        rate: (numbers.rate, numbers.exact_rate),
    }
    for axes, (learned, exact) in pairs.items():
        axes.plot(exact[exact.dims[0]], exact, color=BLACK, linewidth=0.8, label="Cole-Hopf")
        axes.plot(exact[exact.dims[0]], learned, "o", color=BLUE, markersize=2.5, label="Learned from trajectories")
    for axes, name in zip(pairs, ("gain", "phase", "pointwise", "rate"), strict=True):
        show_range(axes, numbers[numbers[name].dims[0]], numbers, name, BLUE)
    for axes, summed in ((gain, numbers.grid_gain), (phase, numbers.grid_phase)):
        axes.plot(
            summed.wavenumber, summed, "--", color=VERMILION, linewidth=0.8, label="With a running sum for the integral"
        )
    modes = {"xscale": "log", "xlabel": "Wavenumber $k$"}
    gain.set(title="Filter: gain, against $5 / k$", ylabel="Gain", yscale="log", **modes)
    phase.set(title="Filter: phase, against a quarter turn", ylabel="Phase", **modes)
    phase.set_yticks([0, np.pi / 4, np.pi / 2], ["0", r"$\pi / 4$", r"$\pi / 2$"])
    pointwise.set(title="Pointwise map, against $e^w$", xlabel="$w$", ylabel="$v$")
    rate.set(title="Decay rates, against the grid's Laplacian", ylabel="Rate", yscale="log", **modes)
    figure.legend(*gain.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure
