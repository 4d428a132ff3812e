"""The loss by which each peer chooses among its own models, on trajectories that it does not train on."""

import numpy as np

HELD_OUT = 300


def validation_loss(forecast: np.ndarray, truth: np.ndarray) -> float:
    errors = ((forecast - truth) ** 2).mean(axis=2) / ((truth**2).mean(axis=2) + 1e-5)
    return float(np.nan_to_num(errors[:, 1:].mean(), nan=np.inf))
