import json
import shutil

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from koopmake import cli
from koopmake.diff import tolerances
from koopmake.diff.movements import movements, severities
from koopmake.diff.reference import renew
from koopmake.storage.tabulation import as_csv, table_of

NUMBERS = xr.Dataset(
    {"prediction_loss": (("rank", "dt"), [[0.005, 0.02], [0.004, 0.4]]), "forecast": ("x", [1.0, 2.0])},
    {"rank": [21, 128], "dt": [0.125, 1.0]},
    {"preset": "default", "lineage": json.dumps({"models/a.nc": {"settings": {"steps": 100}, "code": "1"}})},
)


def draw(folder, title="Loss"):
    figure = Figure((2, 2))
    figure.suptitle(title)
    figure.savefig(folder / "figures/fig18.pdf")


def tabulate(folder, verdict="reproduced", ours=1.2):
    table = table_of([{"claim": "<b>a</b>", "ours": ours, "verdict": verdict}], ["claim"]).assign_attrs(
        preset="default"
    )
    table.to_netcdf(folder / "tables/claims.nc")
    (folder / "tables/claims.csv").write_text(as_csv(table))
    (folder / "tables/claims.md").touch()


@pytest.fixture
def new(tmp_path):
    """A build, with its reference beside it."""
    folder = tmp_path / "new build"
    for kind in ("figures", "tables"):
        (folder / kind).mkdir(parents=True)
    NUMBERS.to_netcdf(folder / "figures/fig18.nc")
    draw(folder)
    tabulate(folder)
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
        (NUMBERS * 1.1, 0, "within tolerance"),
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


@pytest.mark.parametrize("file", ["figures/fig18.nc", "figures/fig18.pdf", "tables/claims.csv"])
def test_a_corrupt_or_missing_file_fails(diff, new, file):
    (new / file).write_bytes((new / file).read_bytes()[:20])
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
    tabulate(new, "worse", ours)
    code, output = diff()
    assert (code, "reproduced -> worse" in output) == (expected_code, True)


def test_different_presets_are_not_compared(diff, new):
    (NUMBERS * 9).assign_attrs(preset="smoke").to_netcdf(new / "figures/fig18.nc")
    code, output = diff()
    assert code == 1
    assert "'default'" in output
    assert "'smoke'" in output
    assert "changed" not in output


def test_the_page_shows_causes_and_keeps_text_as_text(diff, new):
    lineage = json.dumps({"models/a.nc": {"settings": {"steps": 10}, "code": "2"}})
    NUMBERS.assign_attrs(lineage=lineage).to_netcdf(new / "figures/fig18.nc")
    tabulate(new, "<script>worse")
    assert diff("--html", str(new / "diff.html"))[0] == 1
    page = (new / "diff.html").read_text()
    assert "settings.steps: 100 -&gt; 10" in page
    assert "code differs" in page
    assert page.count("data:image/png") == 2
    assert not any(text in page for text in ("<script>", "<b>", "http"))


@given(st.floats(1e-6, 1e3), st.floats(1e-6, 1e3))
def test_severity_is_symmetric_and_any_doubled_loss_exceeds_it(first, second):
    pair = np.array([first, second])
    forth, back = severities(pair, pair[::-1], tolerances.LOSS)
    assert forth == pytest.approx(back)
    assert (severities(pair, 2 * pair, tolerances.LOSS) > 1).all()


def test_an_unjudged_variable_may_move_but_not_become_nan():
    old = xr.Dataset({"eigenfunction": ("x", [1.0, 2.0])})
    assert movements("figures/fig7", old, old * 9)[0].severity == 0
    (movement,) = movements("figures/fig7", old, (old * 9).where(old < 2))
    assert movement.severity > 1
    assert "2 -> nan" in movement.description
