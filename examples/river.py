"""Writes river.csv: a made-up monthly record with a yearly cycle, a slower one, and weather that lingers."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

MONTHS = np.arange(480)

if __name__ == "__main__":
    seasons = 30 * np.cos(2 * np.pi * (MONTHS - 3) / 12) + 8 * np.cos(2 * np.pi * MONTHS / 6)
    slow = 12 * np.sin(2 * np.pi * MONTHS / 43)
    weather = lfilter([3], [1, -0.5], np.random.default_rng(0).normal(size=len(MONTHS)))
    months = pd.date_range("1985-01-01", periods=len(MONTHS), freq="MS", name="month")
    flow = pd.Series(100 + seasons + slow + weather, months, name="flow")
    flow.to_csv(Path(__file__).with_suffix(".csv"), float_format="%.1f")
