"""Figs 6 to 9, and the paper's claims on the heat equation (its section 3)."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from koopmake.data.scoring import FLOOR
from koopmake.pipeline.job import Files, Inputs, Task
from koopmake.studies.config import Config
from koopmake.studies.paper.diagrams import draw_linear_network, layer_sizes
from koopmake.studies.paper.examples import draw_forecasts, forecasts_of, read_model, typical_examples
from koopmake.studies.paper.jobs import total
from koopmake.studies.result import Result
from koopmake.studies.style import BLACK, BLUE, FULL_WIDTH, GREY, show_range
from koopmake.studies.verdicts import Claim, number, statement

if TYPE_CHECKING:
    from koopmake.koopman.model import KoopmanModel

SHOWN_WAVENUMBERS = (8, 3, 1)


def _modes(model: "KoopmanModel") -> xr.Dataset:
    """Each mode's rate -log(eigenvalue) / dt, shape, and encoder row, and the wavenumber that it should have."""
    eigenvalues, vectors = cast(Any, model.weights.dynamics).eigenpairs()
    order = np.argsort(-np.abs(eigenvalues), kind="stable")
    vectors = vectors[:, order]
    return xr.Dataset(
        {
            "rate": ("mode", -np.log(np.abs(eigenvalues[order])) / model.dt),
            "wavenumber": ("mode", (np.arange(model.rank) + 1) // 2),
            "eigenfunction": (("mode", "x"), model.decode(vectors.real.T)),
            "encoder": (
                ("mode", "x"),
                np.linalg.solve(
                    vectors, np.asarray(model.weights.coordinates.encode_inner(cast(Any, np.eye(len(model.x))))).T
                ).real,
            ),
        },
        coords={"mode": np.arange(model.rank), "x": model.x},
    )


def _spectrum(task: Task) -> xr.Dataset:
    modes = _modes(read_model(task.path("model")))
    spectra = np.abs(np.fft.fft(modes.eigenfunction)) ** 2
    is_own = np.abs(np.fft.fftfreq(modes.sizes["x"], 1 / modes.sizes["x"])) == modes.wavenumber.values[:, None]
    purity = (spectra * is_own).sum(axis=1) / spectra.sum(axis=1)
    exact = modes.wavenumber**2
    # The slowest rate is zero, so no ratio of the rates themselves could be judged.
    return modes.drop_vars("encoder").assign(
        exact_rate=exact, rate_ratio=(1 + modes.rate) / (1 + exact), purity=("mode", purity)
    )


def _draw_spectrum(numbers: xr.Dataset) -> Figure:
    figure = Figure((FULL_WIDTH, 3.6))
    panels = figure.subplot_mosaic([["rates", str(wavenumber)] for wavenumber in SHOWN_WAVENUMBERS])
    rates = panels["rates"]
    rates.plot(
        numbers["mode"] + 1,
        numbers.exact_rate,
        "o",
        color=BLACK,
        markerfacecolor="none",
        markersize=8,
        label=r"Exact, $\omega^2$",
    )
    rates.plot(numbers["mode"] + 1, numbers.rate, "o", color=BLUE, markersize=3.5, label="Learned")
    rates.set(xlabel="Mode, slowest first", ylabel=r"Decay rate $-\log(\lambda) / \Delta t$", xticks=[1, 6, 11, 16, 21])
    show_range(rates, numbers["mode"] + 1, numbers, "rate", BLUE)
    rates.legend()
    for wavenumber in SHOWN_WAVENUMBERS:
        axes = panels[str(wavenumber)]
        for shape, style in zip(numbers.eigenfunction[numbers.wavenumber == wavenumber], ("-", "--"), strict=True):
            axes.plot(shape.x, shape, style)
        axes.set(title=rf"Eigenfunctions for $\omega = \pm{wavenumber}$", xlabel="$x$", ylabel="$u$")
        if wavenumber != SHOWN_WAVENUMBERS[-1]:
            axes.set(xlabel="", xticklabels=[])
    return figure


def _encoder(task: Task) -> xr.Dataset:
    modes = _modes(read_model(task.path("model")))
    # A narrow bump off the centre has both a sine and a cosine part in every mode.
    state = np.exp(-8 * (modes.x - 1) ** 2)
    angle = modes.wavenumber * modes.x
    basis = xr.where((modes["mode"] % 2 == 1) | (modes["mode"] == 0), np.cos(angle), np.sin(angle))
    basis = basis / np.sqrt((basis**2).sum("x"))
    return xr.Dataset({"state": state, "dft": basis @ state, "encoded": modes.encoder @ state})


def _draw_encoder(numbers: xr.Dataset) -> Figure:
    figure = Figure((FULL_WIDTH, 2.7))
    state, coefficients = figure.subplots(1, 2, width_ratios=(2, 3))
    state.plot(numbers.x, numbers.state, color=BLACK)
    state.set(xlabel="$x$", ylabel="$u(x)$")
    coefficients.axhline(0, color=GREY, linewidth=0.5)
    coefficients.plot(numbers["mode"] + 1, numbers.dft, "o-", label="DFT (cosine, then sine)")
    coefficients.plot(numbers["mode"] + 1, numbers.encoded, "s--", label="Encoder")
    coefficients.set(xlabel="Mode, slowest first", ylabel="Coefficient", xticks=[1, 6, 11, 16, 21])
    figure.legend(loc="outside upper right", ncols=2)
    return figure


def _forecasts(task: Task) -> xr.Dataset:
    noise = typical_examples(task.path("data"))
    wave = (np.exp(-16 * noise.time) * np.sin(4 * noise.x)).expand_dims(case=["sin(4x)"])
    models = dict(zip(("Linear network", "Nonlinear network"), task.inputs["models"], strict=True))
    return forecasts_of(xr.concat([noise, wave], "case").astype(np.float32), models)


def truncation_floor(u: np.ndarray, rank: int) -> float:
    """The total loss of keeping the `rank` slowest Fourier modes exactly: L1 and L3 are equal, L2 and L5 zero."""
    spectrum = np.fft.rfft(u)
    spectrum[..., : (rank + 1) // 2] = 0
    errors = np.mean(np.fft.irfft(spectrum) ** 2, axis=-1) / (np.mean(u**2, axis=-1) + FLOOR)
    return float(2 * errors.mean() + errors[:, 1:].mean())


def claims(task: Task) -> Iterator[Claim]:
    published = task.settings["koopman"]["heat"]
    modes, encoder, losses = task.read("fig7"), task.read("fig8"), task.read("fig9").example_loss
    linear, nonlinear = (total(task.read(f"heat-{kind}").loss) for kind in ("linear", "nonlinear"))

    rate_errors = abs(modes.rate - modes.exact_rate) / modes.exact_rate.clip(min=1)
    yield statement(
        "Fig 7",
        "The learned rates are the exact ones",
        "the largest relative error",
        rate_errors.max(skipna=False),
        below=0.01,
    )
    yield statement(
        "Fig 7",
        "Each eigenfunction has its eigenvalue's frequency",
        "the least share of energy at that frequency",
        modes.purity.min(),
        above=0.95,
    )
    sizes = np.linalg.norm(modes.eigenfunction, axis=1)
    yield statement(
        "Fig 7",
        "The eigenfunctions differ in amplitude",
        "the largest over the smallest",
        sizes.max() / sizes.min(),
        above=1.1,
    )
    # Any basis of each wavenumber's sine and cosine serves, so a difference in phase alone says nothing.
    learned, exact = (np.sqrt((encoder[name] ** 2).groupby(modes.wavenumber).sum()) for name in ("encoded", "dft"))
    gap = np.linalg.norm(learned - exact) / np.linalg.norm(exact)
    measure = "the relative difference of their amplitudes by wavenumber"
    yield statement("Fig 8", "The encoder differs from the DFT by more than phases", measure, gap, above=0.1)

    floor = truncation_floor(task.read("heat-data").u.values, modes.sizes["mode"])
    yield statement(
        "Section 3",
        "The linear network is the optimal model of its rank",
        "its total over that of exact truncation",
        linear / floor,
        below=1.02,
    )
    yield number("Section 3", "Total validation loss, linear network", published["linear_total"], linear)
    yield number("Section 3", "Total validation loss, nonlinear network", published["nonlinear_total"], nonlinear)
    ratio = "nonlinear over linear loss"
    yield statement("Section 3", "The nonlinear network validates better", ratio, nonlinear / linear, below=1)
    noise, wave = losses.sel(model="Nonlinear network") / losses.sel(model="Linear network")
    yield statement("Fig 9", "Both are about as accurate on a training trajectory", ratio, noise, above=0.5, below=2)
    wave_losses = losses.sel(case="sin(4x)")
    yield statement(
        "Fig 9", "The linear network predicts sin(4x)", "its loss", wave_losses.sel(model="Linear network"), below=1e-3
    )
    yield statement("Fig 9", "The nonlinear network is worse on sin(4x)", ratio, wave, above=2)
    yield statement(
        "Fig 9",
        "The nonlinear network is very poor on sin(4x)",
        "its loss",
        wave_losses.sel(model="Nonlinear network"),
        above=0.1,
    )


def results(config: Config, published: dict[str, Any]) -> list[Result]:
    linear = {"model": "models/heat-linear.nc"}
    both: Inputs = {
        "models": Files("models/heat-{kind}.nc", kind=["linear", "nonlinear"]),
        "data": "data/heat-train.nc",
    }
    return [
        Result(
            "fig6",
            layer_sizes,
            linear,
            draw_linear_network,
            title="Fig 06, the linear network",
            caption="The network for the heat equation, with the sizes of heat-linear.",
        ),
        Result(
            "fig7",
            _spectrum,
            linear,
            _draw_spectrum,
            title="Fig 07, the spectrum",
            caption="Learned and exact decay rates, and three pairs of decoded eigenvectors of K.",
            examples="eigenfunction",
            unjudged="rate",
        ),
        Result(
            "fig8",
            _encoder,
            linear,
            _draw_encoder,
            title="Fig 08, encoder and DFT",
            caption="A narrow bump through the encoder and through the real DFT. The encoder may scale and turn each "
            "pair of modes.",
            examples="encoded",
        ),
        Result(
            "fig9",
            _forecasts,
            both,
            draw_forecasts,
            title="Fig 09, linear and nonlinear networks",
            caption="Forecasts of the training trajectory whose first state has the median size, and of sin(4x), "
            "which is unlike the training data.",
            examples="forecast",
        ),
    ]
