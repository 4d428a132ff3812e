"""Files that a release wrote must open, and forecast alike, in every later one. Never regenerate them."""

import json

import numpy as np
import pytest

import koopmake
from koopmake.systems.odes import lorenz_system, orbit
from project import ROOT

STORED = ROOT / "tests/stored"


@pytest.mark.parametrize(("name", "expected"), json.loads((STORED / "forecasts.json").read_text()).items())
def test_a_released_file_forecasts_as_it_did(name, expected):
    model = koopmake.load(STORED / f"{name}.nc")
    is_koopman = isinstance(model, koopmake.KoopmanModel)
    drives = {"controls": np.cos(np.arange(33.0)), "parameters": 0.3} if model.drives.width else {}
    if is_koopman:
        forecast = model.predict(np.sin(np.arange(16.0)), 3, **drives)
    else:
        forecast = model.forecast(orbit(lorenz_system(), 0.02, 29), 3, **drives)
    np.testing.assert_allclose(forecast[-1], expected, atol=1e-4)
