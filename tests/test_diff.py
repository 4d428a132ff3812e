import json
import shutil

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from koopmake import cli
from koopmake.diff.movements import measure_tolerances, movements, read_tolerances
from koopmake.diff.reference import renew
from koopmake.storage.files import write_files
from koopmake.storage.repeats import combined, medians
from koopmake.storage.tabulation import as_files, table_of
from project import ROOT

NUMBERS = xr.Dataset(
    {"prediction_loss": (("rank", "dt"), [[0.005, 0.02], [0.004, 0.4]]), "forecast": ("x", [1.0, 2.0])},
    {"rank": [21, 128], "dt": [0.125, 1.0]},
    {
        "preset": "default",
        "examples": "forecast",
        "lineage": json.dumps({"models/a.nc": {"settings": {"steps": 100}, "code": "1"}}),
    },
)
SEEDS = np.array([[[1, 1], [1, 1]], [[1.03, 0.98], [0.97, 1.02]], [[0.98, 0.97], [1.02, 1.03]]])


def draw(folder, title="Loss"):
    figure = Figure((2, 2))
    figure.suptitle(title)
    figure.savefig(folder / "figures/fig18.pdf")


def claims(verdict="reproduced", ours=1.2):
    table = table_of([{"claim": "<b>a</b>", "ours": ours, "verdict": verdict}], ["claim"])
    return table.assign_attrs(preset="default", unjudged="ours")


def tabulate(folder, table):
    table.to_netcdf(folder / "tables/claims.nc")
    write_files(as_files(table, "default"), folder / "tables/claims")


@pytest.fixture
def new(tmp_path):
    """A build of one seed, and beside it a reference with the same numbers, whose tolerances three seeds set."""
    folder = tmp_path / "new build"
    for kind in ("figures", "tables"):
        (folder / kind).mkdir(parents=True)
    draw(folder)
    seeds = [NUMBERS.assign(prediction_loss=NUMBERS.prediction_loss * factors) for factors in SEEDS]
    three = combined(seeds).assign_attrs(NUMBERS.attrs), combined([claims(ours=ours) for ours in (1.2, 1.19, 1.21)])
    for figure, table in (three, (NUMBERS, claims())):
        figure.to_netcdf(folder / "figures/fig18.nc")
        tabulate(folder, table.assign_attrs(claims().attrs))
        renew(list(folder.glob("*/*.nc")), tmp_path / "old", keep_others=False)
    return folder


@pytest.fixture
def diff(new, capsys, monkeypatch):
    def run(*options, against=new):
        monkeypatch.setattr("sys.argv", ["koopmake", "diff", str(new.parent / "old"), str(against), *options])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return ended.value.code, "".join(capsys.readouterr())

    return run


def test_an_unchanged_build_is_identical(diff, new):
    code, output = diff()
    assert (code, output.split("\n")[-2]) == (0, "2 identical")
    code, output = diff(against=new / "figures")
    assert (code, output.split("\n")[-2]) == (0, "1 identical")


@pytest.mark.parametrize(
    ("numbers", "expected_code", "message"),
    [
        (NUMBERS * 1.02, 0, "within tolerance"),
        (NUMBERS.assign(forecast=-NUMBERS.forecast), 0, "within tolerance"),
        (
            NUMBERS.where(NUMBERS.prediction_loss != 0.02, 0.04).assign(forecast=NUMBERS.forecast),
            1,
            "prediction_loss[rank=21, dt=1]: 0.02 -> 0.04 (x2)",
        ),
        (NUMBERS.assign(prediction_loss=NUMBERS.prediction_loss.where(NUMBERS.prediction_loss < 0.1)), 1, "0.4 -> nan"),
        (NUMBERS.isel(rank=[0]), 1, "shape"),
        (NUMBERS.assign_coords(rank=[21, 64]), 1, "128 -> 64"),
        (NUMBERS.drop_vars("forecast"), 1, "forecast is gone"),
    ],
)
def test_the_verdict_rests_on_the_numbers(diff, new, numbers, expected_code, message):
    numbers.assign_attrs(NUMBERS.attrs).to_netcdf(new / "figures/fig18.nc")
    code, output = diff()
    assert code == expected_code
    assert message in output


@pytest.mark.parametrize("file", ["figures/fig18.nc", "figures/fig18.pdf", "tables/claims.csv", "tables/claims.md"])
def test_a_corrupt_or_missing_file_fails(diff, new, file):
    (new / file).write_bytes((new / file).read_bytes()[:-12])
    code, output = diff()
    assert (code, "1 changed" in output) == (1, True)
    (new / file).unlink()
    code, output = diff()
    assert (code, "1 missing" in output) == (1, True)


def test_a_new_figure_fails_unless_left_out(diff, new):
    for suffix in (".nc", ".pdf"):
        shutil.copy(new / f"figures/fig18{suffix}", new / f"figures/fig19{suffix}")
    code, output = diff()
    assert (code, "1 new" in output) == (1, True)
    assert diff("--only", "fig18")[0] == 0
    assert diff("--only", "fig81")[0] == 2


def test_a_change_of_drawing_alone_shows_as_such(diff, new):
    draw(new, "Lass")
    code, output = diff()
    assert (code, "the drawing changed, the numbers did not" in output) == (0, True)


@pytest.mark.parametrize(("ours", "expected_code"), [(1.3, 0), (5.0, 1), (1.2, 1)])
def test_a_flipped_verdict_counts_unless_its_measure_barely_crossed_the_line(diff, new, ours, expected_code):
    tabulate(new, claims("worse", ours))
    code, output = diff()
    assert (code, "reproduced -> worse" in output) == (expected_code, True)


def test_different_presets_are_not_compared(diff, new):
    (NUMBERS * 9).assign_attrs(preset="smoke").to_netcdf(new / "figures/fig18.nc")
    code, output = diff()
    assert code == 1
    assert "'default'" in output
    assert "'smoke'" in output
    assert "changed" not in output
    assert "(x9)" in diff("--across-presets")[1]


def test_the_page_shows_causes_and_keeps_text_as_text(diff, new):
    lineage = json.dumps({"models/a.nc": {"settings": {"steps": 10}, "code": "2"}})
    NUMBERS.assign_attrs(lineage=lineage).to_netcdf(new / "figures/fig18.nc")
    tabulate(new, claims("<script>worse"))
    assert diff("--html", str(new / "diff.html"))[0] == 1
    page = (new / "diff.html").read_text()
    assert "settings.steps: 100 -&gt; 10" in page
    assert "code differs" in page
    assert '<td class="changed">reproduced \u2192 &lt;script&gt;worse' in page
    assert page.count("data:image/png") == 2
    assert not any(text in page for text in ("<script>", "<b>", "http"))


@given(st.integers(0, 10**6), st.floats(-12, 3))
def test_another_seed_passes_but_a_common_shift_or_one_doubled_loss_fails_at_any_size(seed, log_size):
    random = np.random.default_rng(seed)
    losses = 10**log_size * np.exp(random.normal(size=16) + 0.03 * random.normal(size=(4, 16)))
    *seeds, fourth = (xr.Dataset({"loss": ("point", each)}) for each in losses)
    reference = combined(seeds)

    def severity(numbers):
        return movements(reference, numbers, measure_tolerances(reference))[0].severity

    assert severity(fourth) < 1
    assert severity(fourth * 1.2) > 1
    assert severity(fourth.where(fourth.point > 0, 2 * fourth)) > 1


def test_a_shift_too_small_for_any_one_point_shows_in_all_together():
    seeds = [
        xr.Dataset({"loss": ("point", each)}) for each in np.exp(np.random.default_rng(0).normal(0, 0.1, (3, 100)))
    ]
    reference = combined(seeds)
    (movement,) = movements(reference, medians(reference) * 1.2, measure_tolerances(reference))
    assert "all points together" in movement.description


def test_tables_give_the_median_and_the_range_and_say_what_depends_on_the_seed():
    table = combined([claims("worse", 1.3), claims(ours=1.0), claims(ours=1.2)])
    files = as_files(table, "default")
    assert files[".csv"].decode() == "claim,ours,ours_min,ours_max,verdict\n<b>a</b>,1.2,1.0,1.3,depends on the seed\n"
    assert b"1.2 (1 to 1.3)" in files[".md"]
    assert movements(table, claims("worse", 1.21), measure_tolerances(table))[0].severity < 1


def test_an_unjudged_variable_may_move_but_not_become_nan_or_infinite():
    old = xr.Dataset({"eigenfunction": ("x", [1.0, 2.0])}, attrs={"examples": "eigen*"})
    assert movements(old, old * 9, {})[0].severity == 0
    (movement,) = movements(old, (old * 9).where(old < 2), {})
    assert movement.severity > 1
    assert "2 -> nan" in movement.description
    for lost in (np.nan, np.inf):
        assert movements(old.where(old < 2), old * lost, {})[0].severity > 1


@pytest.mark.parametrize(
    ("result", "variable", "factor", "below"),
    [
        ("figures/fig18", "prediction_loss", 1.3, np.inf),
        ("figures/fig14", "total_loss", 1.3, np.inf),
        ("tables/beyond_accuracy", "prediction_loss", 2, 1e-4),  # the equivariant model alone
    ],
)
def test_the_references_tolerances_pass_each_of_its_seeds_and_fail_a_worse_one(result, variable, factor, below):
    reference = xr.load_dataset(ROOT / f"results/reference/{result}.nc")
    tolerances = read_tolerances(ROOT / "results/reference/tolerances.json")[result]
    for values in reference[f"{variable}_by_seed"]:
        same, worse = (
            movements(reference, reference.assign({variable: each}), tolerances)
            for each in (values, values * np.where(values < below, factor, 1))
        )
        assert all(movement.severity <= 1 for movement in same)
        assert worse[0].severity > 1
