"""PyDMD on all pairs of snapshots, with the help that our own baseline gets: scaled pairs, and a cap on growth."""

import json
import time

import numpy as np
from choosing import HELD_OUT, validation_loss
from pydmd import DMD

given = dict(np.load("inputs.npz"))
train, validation = given["train"][:-HELD_OUT], given["train"][-HELD_OUT:]

began = time.process_time()
sizes = np.sqrt((train[:, :-1] ** 2).mean(axis=2, keepdims=True) + 1e-5)
now, later = ((states / sizes).reshape(-1, train.shape[2]).T for states in (train[:, :-1], train[:, 1:]))
dmd = DMD(svd_rank=int(given["rank"])).fit(now, later)


def forecast(starts: np.ndarray, cap: float) -> np.ndarray:
    eigenvalues = dmd.eigs * np.minimum(1, cap / abs(dmd.eigs))
    amplitudes = (starts @ np.linalg.pinv(dmd.modes).T)[:, None] * eigenvalues ** np.arange(train.shape[1])[:, None]
    return (amplitudes @ dmd.modes.T).real


caps = np.inf, 1.03, 1.02, 1.01, 1.0, 0.99, 0.98
best_cap = min(caps, key=lambda cap: validation_loss(forecast(validation[:, 0], cap), validation))
seconds = time.process_time() - began
np.save("forecast.npy", forecast(given["starts"], best_cap))
print(json.dumps({"seconds": seconds}))
