"""Writes pendulum.csv: swings of a damped pendulum, each released from its own angle and speed."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.integrate import odeint

TIMES = 0.2 * np.arange(41)


def swing(start: np.ndarray) -> pd.DataFrame:
    states = odeint(lambda state, _: [state[1], -np.sin(state[0]) - 0.4 * state[1]], start, TIMES)
    return pd.DataFrame(states, pd.Index(TIMES, name="time"), ["angle", "speed"])


if __name__ == "__main__":
    starts = np.random.default_rng(0).uniform([-2.2, -0.6], [2.2, 0.6], (60, 2))
    table = pd.concat(dict(enumerate(map(swing, starts))), names=["run"])
    table.to_csv(Path(__file__).with_suffix(".csv"), float_format="%.5g")
