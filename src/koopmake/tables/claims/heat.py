"""The paper's claims on the heat equation (its section 3)."""

from collections.abc import Iterator

import numpy as np

from koopmake.figures.losses import total
from koopmake.jobs.task import Task
from koopmake.koopman.losses import FLOOR
from koopmake.tables.claims.verdicts import Claim, number, statement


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
    gap = np.linalg.norm(encoder.encoded - encoder.dft) / np.linalg.norm(encoder.dft)
    yield statement("Fig 8", "The encoder is not the DFT", "their relative difference", gap, above=0.1)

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
