"""A steady wake with 20% noise: `koopmake.fit` against PyDMD's BOPDMD."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import koopmake
from measuring import beside, cold, miss, run_peer, warm_seconds

DT, KNOWN, FREQUENCY = 0.2, 250, 0.9


def rows() -> Iterator[dict[str, Any]]:
    times = DT * np.arange(2 * KNOWN)
    t, y, x = np.meshgrid(times, np.linspace(-2, 2, 40), np.linspace(0, 9, 100), indexing="ij")
    waves = sum(y ** (1 - k % 2) * np.sin(k * (x - FREQUENCY * t)) / k**2 for k in (1, 2, 3))
    wake = (np.exp(-(y**2)) * (1 + np.tanh(x) * waves)).reshape(len(times), -1)
    noisy = wake[:KNOWN] + 0.2 * wake.std() * np.random.default_rng(1).normal(size=wake[:KNOWN].shape)
    fit = partial(koopmake.fit, noisy, dt=DT, progress=False)
    (model, first), seconds = cold(fit), warm_seconds(fit, 1)
    forecast, peer = run_peer("with_bopdmd.py", states=noisy, times=times[:KNOWN], later=times[KNOWN:], rank=7)
    errors = miss(model.forecast(noisy, KNOWN), wake[KNOWN:]), miss(forecast, wake[KNOWN:])
    yield {"measure": "forecast", "our first call, s": first} | beside(
        (errors[0], seconds), (errors[1], peer["seconds"])
    )
    found = model.spectrum().continuous_eigenvalue.values, np.dot([1, 1j], peer["rates"])
    ours, theirs = (max(abs(rates - 1j * FREQUENCY * k).min() for k in (1, 2, 3)) for rates in found)
    yield {"measure": "worst rate", "our first call, s": first} | beside((ours, seconds), (theirs, peer["seconds"]))
