"""Simulating KS: our solver against a plain NumPy loop over trajectories, with the same scheme and step."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from koopmake.systems.equations import EQUATIONS, POINTS, TRAINING_FAMILIES, Simulation
from koopmake.systems.simulation import simulate
from measuring import timed

SETTINGS = Simulation(
    equation="ks", dt=0.125, snapshots=51, solver_step=0.0625, families=TRAINING_FAMILIES, trajectories=12_000
)
LOOPED = 300


def _plain_loop(starts: np.ndarray) -> np.ndarray:
    """ETDRK4, with the coefficients by contour integrals of Kassam and Trefethen (2005)."""
    h, k = SETTINGS.solver_step, 2 * np.pi * np.fft.rfftfreq(POINTS, EQUATIONS["ks"].length / POINTS)
    whole, half, flux = np.exp(h * (k**2 - k**4)), np.exp(h * (k**2 - k**4) / 2), -0.5j * k * (k < k[-1])
    z = h * (k**2 - k**4)[:, None] + np.exp(1j * np.pi * (np.arange(16) + 0.5) / 16)
    e = np.exp(z)
    integrands = (
        (np.exp(z / 2) - 1) * z**2,
        -4 - z + e * (4 - 3 * z + z**2),
        2 + z + e * (z - 2),
        -4 - 3 * z - z**2 + e * (4 - z),
    )
    q, f1, f2, f3 = (h * (integrand / z**3).mean(axis=1).real for integrand in integrands)

    def nonlinear(spectrum: np.ndarray) -> np.ndarray:
        return flux * np.fft.rfft(np.fft.irfft(spectrum) ** 2)

    runs = np.repeat(starts[:, None].astype(float), SETTINGS.snapshots, axis=1)
    for run in runs:
        v = np.fft.rfft(run[0])
        for snapshot in range(1, SETTINGS.snapshots):
            for _ in range(round(SETTINGS.dt / h)):
                at_v = nonlinear(v)
                at_a = nonlinear(a := half * v + q * at_v)
                at_b = nonlinear(half * v + q * at_a)
                at_c = nonlinear(half * a + q * (2 * at_b - at_v))
                v = whole * v + f1 * at_v + 2 * f2 * (at_a + at_b) + f3 * at_c
            run[snapshot] = np.fft.irfft(v)
    return runs


def rows() -> Iterator[dict[str, Any]]:
    blocks = iter(simulate(SETTINGS, np.random.default_rng(0)).blocks)
    first, compiling = timed(lambda: next(blocks))
    rest, seconds = timed(lambda: list(blocks))
    ours = np.concatenate([first, *rest[:3]])[:LOOPED]
    plain, loop_seconds = timed(lambda: _plain_loop(ours[:, 0]))
    loop_rate = LOOPED / loop_seconds
    yield {"solver": "NumPy loop", "trajectories / s": loop_rate, "largest difference": np.abs(plain - ours).max()}
    rates = {
        "once compiled": (SETTINGS.trajectories - len(first)) / seconds,
        "with compilation": SETTINGS.trajectories / (compiling + seconds),
    }
    for name, rate in rates.items():
        yield {"solver": f"koopmake, {name}", "trajectories / s": rate, "speed-up": rate / loop_rate}
