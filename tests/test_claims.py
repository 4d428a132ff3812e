import numpy as np
import pytest
import xarray as xr

from koopmake.studies.paper.examples import typical_examples
from koopmake.studies.paper.heat import truncation_floor
from koopmake.studies.verdicts import number, statement
from koopmake.systems.equations import EQUATIONS, cole_hopf


@pytest.mark.parametrize(
    ("ours", "verdict"),
    [(1.2, "reproduced"), (0.81, "reproduced"), (0.7, "better"), (1.3, "worse"), (np.nan, "no result")],
)
def test_a_number_is_judged_by_its_ratio(ours, verdict):
    assert number("", "", 1.0, ours).verdict == verdict


@pytest.mark.parametrize(("ours", "holds"), [(1.5, True), (0.5, False), (3, False), (np.nan, False)])
def test_a_statement_is_judged_by_the_rule_that_it_prints(ours, holds):
    claim = statement("", "", "the ratio", ours, above=1, below=2)
    assert claim.rule == "the ratio is above 1 and below 2"
    assert claim.verdict == ("reproduced" if holds else "not reproduced")


def test_the_heat_floor_counts_the_energy_beyond_the_kept_modes():
    x = EQUATIONS["heat"].grid()
    u = np.tile(np.sin(10 * x) + np.sin(11 * x), (1, 3, 1))
    assert truncation_floor(u, 21) == pytest.approx(3 * 0.5, rel=1e-4)
    assert truncation_floor(u, 23) == pytest.approx(0, abs=1e-12)


def test_cole_hopf_of_a_sine():
    x = EQUATIONS["burgers"].grid()
    np.testing.assert_allclose(cole_hopf(0.3 * np.sin(x), x), np.exp(-1.5 * (1 - np.cos(x))), rtol=1e-3)


def test_examples_have_each_familys_median_size(tmp_path):
    u = np.array([5, 9, 1, 7, 3, 8.0])[:, None, None] * np.ones((6, 2, 4))
    xr.Dataset({"u": (("trajectory", "time", "x"), u)}, {"family": ("trajectory", list("bababa"))}).to_netcdf(
        tmp_path / "d"
    )
    examples = typical_examples(tmp_path / "d")
    assert examples.case.values.tolist() == ["b", "a"]
    assert examples[:, 0, 0].values.tolist() == [3, 8]
