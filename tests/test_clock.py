"""Times, as people print them, give their step and their gaps, and a forecast's times go on from them."""

import hypothesis.strategies as st
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import assume, given

from koopmake.data.runs import trajectories_of
from koopmake.data.settings import Reading
from koopmake.data.tables import read_table


def read(times):
    values = np.sin(np.arange(len(times)))
    return trajectories_of(
        read_table(pd.DataFrame({"date": times, "a": values}).to_csv(index=False), "a.csv"), Reading()
    )


@given(st.floats(0.004, 50), st.floats(-2000, 2000), st.integers(60, 400))
def test_times_that_are_even_up_to_their_printed_digits_have_no_gap(dt, start, count):
    data = read((start + dt * np.arange(count)).round(3))
    assert data.clock.dt == pytest.approx(dt, abs=1e-3 / (count - 1))
    assert len(data.runs[0]) == count


@given(
    st.sampled_from([1, 0.1, 0.25, 1 / 60, 3600]), st.sets(st.sampled_from(range(2, 96, 2)), max_size=3), st.booleans()
)
def test_missing_rows_are_gaps_in_either_order(dt, dropped, is_newest_first):
    times = np.delete(dt * np.arange(100), sorted(dropped)).round(4)
    data = read(times[::-1] if is_newest_first else times)
    assert data.clock.dt == pytest.approx(dt, rel=1e-4)
    assert np.flatnonzero(np.isnan(data.runs[0])).tolist() == sorted(dropped)


STEPS = {"90s": (1.5, "minutes"), "h": (1, "hours"), "D": (1, "days"), "B": (1, "business days"), "28D": (28, "days")}
STEPS |= {"MS": (1, "months"), "ME": (1, "months"), "QS": (3, "months"), "YS": (12, "months")}


@given(
    st.sampled_from(list(STEPS)), st.integers(1200, 2500), st.integers(1, 12), st.sampled_from([None, "Europe/Paris"])
)
def test_dates_of_any_century_and_zone_go_on_as_they_were(step, year, month, zone):
    assume(zone is None or 1980 < year < 2030)
    times = pd.date_range(f"{year}-{month}-01", periods=30, freq=step, tz=zone, unit="s")
    clock = trajectories_of(pd.Series(np.sin(np.arange(30)), times), Reading()).clock
    assert clock == STEPS[step]
    assert list(clock.after(times[0], clock.dt * np.arange(30))) == list(times)


@pytest.mark.parametrize("calendar", ["noleap", "360_day", "julian"])
def test_months_keep_their_calendar(calendar):
    times = xr.date_range("0850-01-01", periods=30, freq="MS", calendar=calendar)
    clock = trajectories_of(xr.DataArray(np.sin(np.arange(30)), {"time": times}), Reading()).clock
    assert list(clock.after(times[0], np.arange(30.0))) == list(times)


@pytest.mark.parametrize(
    ("step", "spelling"),
    [
        ("MS", "%b %Y"),
        ("MS", "%m/%Y"),
        ("MS", "%Y%m"),
        ("D", "%Y%m%d"),
        ("D", "%d.%m.%Y"),
        ("B", "%d %B %Y"),
        ("h", "%H:%M"),
    ]
    + [(step, "%Y-%m-%dT%H:%M%z") for step in ("D", "h")],
)
def test_dates_in_any_spelling_cross_summer_time(step, spelling):
    data = read(
        pd.date_range("2024-03-29", periods=40 if "z" not in spelling else 90, freq=step, tz="Europe/Paris").strftime(
            spelling
        )
    )
    assert data.clock == STEPS[step]
    assert np.isfinite(data.runs[0]).all()


def test_a_year_and_a_month_are_one_time():
    table = pd.DataFrame(
        {
            "Year": np.repeat([1999, 2000], 12),
            "Month": 2 * [*range(1, 13)],
            "a": np.sin(np.arange(24)),
            "decimal date": 1999 + np.arange(24) / 12,
        }
    )
    data = trajectories_of(table, Reading())
    assert (data.clock, data.layout.size) == ((1, "months"), 1)
