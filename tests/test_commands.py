"""fit, predict and inspect, as a user types them."""

import os
import re
import shlex
import shutil
import signal

import numpy as np
import pandas as pd
import pypdfium2
import pytest
import scipy.io
import xarray as xr

import koopmake
from koopmake import cli
from koopmake.koopman.training import supervision
from project import ROOT
from samples import same_weights

X, T = np.linspace(0, 2 * np.pi, 12, endpoint=False), 0.1 * np.arange(65)
WAVE = np.exp(-0.1 * T[:, None]) * np.cos(2 * T[:, None] + X)
FIT = "fit 'mes données.mat' -o 'mon modèle.nc' --steps 2"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    scipy.io.savemat("mes données.mat", {"usol": WAVE[:60].T + 1e-9j, "t": T[:60], "x": X})

    def run(line, code=0):
        monkeypatch.setattr("sys.argv", ["koopmake", *shlex.split(line)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        output = "".join(capsys.readouterr())
        assert ended.value.code == code, output
        return output

    return run


def test_the_tutorial_runs_and_finds_the_pendulums_own_eigenvalues(run):
    shutil.copytree(ROOT / "examples", "examples")
    blocks = dict(re.findall(r"```(bash|python)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL))
    assert "times less error than DMD" in "".join(
        run(line.removeprefix("koopmake")) for line in blocks["bash"].splitlines()
    )
    names = {}
    exec(blocks["python"], names)
    assert names["rate"] == pytest.approx(-0.2 + 1j * np.sqrt(1 - 0.2**2), abs=0.01)
    truth, forecast = (
        pd.read_csv(path)[["time", "angle", "speed"]] for path in ("examples/pendulum.csv", "forecast.csv")
    )
    assert np.sqrt(((forecast - truth) ** 2).mean(axis=None)) < 0.02


def test_the_series_tutorial_runs_and_finds_the_rivers_cycles(run):
    shutil.copytree(ROOT / "examples", "examples")
    blocks = dict(re.findall(r"```(bash|python)\n(.*?)```", (ROOT / "docs/series.md").read_text(), re.DOTALL))
    printed = "".join(run(line.removeprefix("koopmake")) for line in blocks["bash"].splitlines())
    assert "with time in months" in printed
    assert "{" not in printed
    forecast = pd.read_csv("forecast.csv")
    assert (list(forecast), forecast.month[0], len(forecast)) == (
        ["month", "flow", "flow_low", "flow_high"],
        "2025-01-01",
        24,
    )
    assert forecast.flow.between(forecast.flow_low, forecast.flow_high, "neither").all()
    names = {}
    exec(blocks["python"], names)
    assert names["later"].between(names["low"], names["high"]).mean() > 0.75
    np.testing.assert_allclose(names["cycles"][:6:2], [[12, 30], [43, 12], [6, 8]], rtol=0.1)

    assert "blends" in run("inspect forecaster.nc")
    assert "90% band" in pypdfium2.PdfDocument("forecaster-report.pdf")[0].get_textpage().get_text_range()
    assert "persistence" in run("evaluate forecaster.nc examples/river.csv --horizon 6 -o errors.csv")
    errors = pd.read_csv("errors.csv")
    assert errors.lead_time.tolist() == [1, 2, 3, 4, 5, 6]
    assert (errors.model < 0.05).all()
    assert "needs a Koopman model" in run("predict forecaster.nc examples/river.csv --times 1 -o out.csv", 2)


@pytest.mark.parametrize("command", ["fit", "fit-forecaster --candidates linear"])
def test_controls_and_parameters_go_through_every_command(run, command):
    def experiment(rate, seed):
        push, level = np.random.default_rng(seed).normal(size=40), [1.0]
        for force in push[:-1]:
            level.append((1 - rate) * level[-1] + force)
        return pd.DataFrame({"time": np.arange(40), "level": level, "push": push, "leak": rate})

    pd.concat([experiment(rate, seed) for seed, rate in enumerate([0.1, 0.2, 0.4] * 3)]).to_csv("data.csv", index=False)
    (truth := experiment(0.3, 99)).to_csv("truth.csv", index=False)
    truth.assign(level=truth.level.where(truth.time < 30)).to_csv("plan.csv", index=False)
    truth[["time", "level"]][:30].to_csv("start.csv", index=False)
    run(f"{command} data.csv --controls push --parameters leak --validation truth.csv -o model.nc")
    for given in ("plan.csv", "truth.csv --start-index 29", "start.csv --controls truth.csv --parameters leak=0.3"):
        run(f"predict model.nc {given} --steps 10 -o out.csv")
        np.testing.assert_allclose(pd.read_csv("out.csv")[-10:], truth[["time", "level"]][30:], atol=1e-4)
    assert "needs the parameter 'leak'" in run("predict model.nc start.csv --steps 1 -o out.csv", 2)
    assert "in 41 rows" in run("predict model.nc plan.csv --steps 11 -o out.csv", 2)
    assert "the control 'push' and the parameter 'leak'" in run("inspect model.nc")
    assert "model" in run("evaluate model.nc truth.csv")
    if command == "fit":
        run("estimate model.nc plan.csv --uncertainty -o out.csv")
        np.testing.assert_allclose(pd.read_csv("out.csv").level, truth.level, atol=1e-3)
        assert (pd.read_csv("out.csv").level_deviation < 1e-2).all()


def test_a_forecast_goes_on_from_the_file_in_its_own_shape(run):
    assert "no better than DMD" in run(FIT)
    for suffix in ("nc", "mat", "npy", "npz", "csv"):
        run(f"predict 'mon modèle.nc' 'mes données.mat' --steps 5 -o out.{suffix}")
    forecast = xr.load_dataset("out.nc").usol
    assert (forecast.dims, forecast.dtype.kind) == (("x", "t"), "f")
    np.testing.assert_allclose(forecast.t, T[59:])
    others = scipy.io.loadmat("out.mat")["usol"], np.load("out.npy"), np.load("out.npz")["usol"]
    for values in (forecast, *others, pd.read_csv("out.csv", index_col=0).T):
        np.testing.assert_allclose(values, WAVE[59:].T, atol=1e-4)

    for states in (WAVE[0], WAVE[:3]):
        np.save("start.npy", states)
        run("predict 'mon modèle.nc' start.npy --times 0.05 0.2 -o out.npy")
        np.testing.assert_allclose(
            np.load("out.npy")[..., 1].reshape(-1, 12), WAVE[2:5][: states.size // 12], atol=1e-4
        )

    np.save("start.npy", WAVE[0, :7])
    assert "shape (12,)" in run("predict 'mon modèle.nc' start.npy --steps 1 -o out.nc", 2)
    assert "also an input" in run("predict 'mon modèle.nc' start.npy --steps 1 -o start.npy", 2)
    assert "either steps or times" in run("predict 'mon modèle.nc' 'mes données.mat' -o out.nc", 2)


def test_predict_reads_as_fit_did_and_gives_each_run_its_own_label_and_times(run):
    table = pd.DataFrame({"year": 1650 + np.arange(65), "a": WAVE[:, 0], "b": WAVE[:, 3]})
    runs = pd.concat({"=a": table[:60], "b": table[:50]}, names=["site", None]).reset_index(0)
    runs.to_csv("data.csv", index=False)
    runs[::-1].assign(spare=[1, None] * 55).to_csv("start.csv", index=False)
    run("fit data.csv --time-axis year --trajectory-axis site --missing -999 -o model.nc --steps 2")
    run("predict model.nc start.csv --times 1 1 2 -o out.csv")
    forecast = pd.read_csv("out.csv")
    assert forecast.site.tolist() == ["b"] * 3 + ["'=a"] * 3
    np.testing.assert_allclose(forecast[list(table)], table.iloc[[50, 50, 51, 60, 60, 61]], atol=1e-4)


def test_a_series_in_an_array_starts_at_the_sample_asked_for(run):
    np.save("series.npy", WAVE[:60].T)
    run("fit series.npy --time-axis 1 -o model.nc --steps 2")
    for option, first in (("", 59), ("--start-index 7", 7)):
        run(f"predict model.nc series.npy --steps 2 -o out.npy {option}")
        np.testing.assert_allclose(np.load("out.npy").T, WAVE[first : first + 3], atol=1e-4)


def test_a_netcdf_forecast_follows_the_conventions_and_refuses_another_variable(run):
    times = pd.date_range("2024-01-01", periods=65, freq="h")
    field = xr.DataArray(WAVE, {"time": times, "mode": X}, name="file", attrs={"grid_mapping": "crs"})
    field.to_dataset().assign(crs=((), 0, {"grid_mapping_name": "mercator", "radius": 6.4e6})).to_netcdf("data.nc")
    field.rename("v").drop_attrs().to_netcdf("other.nc")
    for line in (
        "fit data.nc -o model.nc --steps 2",
        "inspect model.nc",
        *(f"predict model.nc data.nc --steps 1 -o out.{kind}" for kind in ("nc", "npz")),
    ):
        run(line)
    raw = xr.load_dataset("out.nc", decode_cf=False)
    assert (raw.Conventions[:3], raw.file.grid_mapping, raw.crs.radius) == ("CF-", "crs", 6.4e6)
    assert "_FillValue" not in raw["mode"].attrs
    assert np.load("out.npz")["file"].shape == (2, 12)
    assert "'v', where 'file' is needed" in run("predict model.nc other.nc --steps 1 -o out.nc", 2)
    assert "holds data" in run("fit data.nc -o other.nc", 2)
    assert "End it in .nc" in run("fit data.nc -o table.csv", 2)


def test_a_single_series_with_a_zone_goes_to_csv_and_netcdf(run):
    times = pd.date_range("2024-01-01", periods=65, freq="h", tz="Etc/GMT+5", name="time (UTC/5)")
    pd.Series(2 + 0.9 ** np.arange(65), times, name="a/b").to_csv("data.csv")
    np.save("data.npy", 2 + 0.9 ** np.arange(65))
    for name in ("data.npy", "data.csv"):
        run(f"fit {name} --time-axis 0 -o model.nc --steps 2")
        for kind in ("csv", "nc", "mat"):
            run(f"predict model.nc {name} --start-index 0 --steps 3 -o out.{kind}")
        np.testing.assert_allclose(pd.read_csv("out.csv").iloc[:, 1], 2 + 0.9 ** np.arange(4), atol=1e-4)
    assert pd.read_csv("out.csv").iloc[:, 0].tolist() == list(map(str, times[:4]))


def test_dated_columns_keep_their_names_and_are_drawn_as_text(run):
    table = pd.DataFrame(WAVE[:, [0, 3]], pd.date_range("2024-01-01", periods=65, name="date"), ["cost $_$", "=flow"])
    table[:60].to_csv("data.csv")
    table[59:60].iloc[:, ::-1].rename(columns=str.upper).to_csv("start.csv")
    run("fit data.csv -o model.nc --steps 2")
    run("predict model.nc start.csv --steps 5 -o out.csv")
    forecast = pd.read_csv("out.csv", index_col=0, parse_dates=True)
    assert list(forecast.columns) == ["cost $_$", "'=flow"]
    assert list(forecast.index) == list(table.index[59:])
    np.testing.assert_allclose(forecast, table[59:], atol=1e-4)
    assert "spectral radius: 0.990" in run("inspect model.nc")
    assert "cost $_$" in pypdfium2.PdfDocument("model-report.pdf")[0].get_textpage().get_text_range()


@pytest.mark.parametrize("name", ["koopman-dense-v1", "koopman-fitted-v2", "koopman-lifted-v4", "reservoir-v1"])
def test_every_released_kind_of_file_can_be_inspected(run, name):
    assert "format_version" in run(f"inspect '{ROOT}/tests/stored/{name}.nc' -o report.png")


def test_ctrl_c_keeps_the_old_output_and_the_same_command_continues(run, monkeypatch, tmp_path):
    run(FIT)
    output = tmp_path / "mon modèle.nc"
    uninterrupted = koopmake.load(output)
    output.write_text("earlier")
    with monkeypatch.context() as patch:
        pause = supervision._Supervisor.__call__
        patch.setattr(
            supervision._Supervisor, "__call__", lambda *given: os.kill(os.getpid(), signal.SIGINT) or pause(*given)
        )
        assert "stopped at step 1" in run(FIT, 2)
    assert output.read_text() == "earlier"
    assert "resuming from step 1" in run(FIT)
    resumed = koopmake.load(output)
    assert same_weights(resumed.weights, uninterrupted.weights)
    assert resumed.dataset.validation_loss.equals(uninterrupted.dataset.validation_loss)
    assert not list(tmp_path.glob(".*"))
