"""The real workflow, on the smoke preset: it builds Fig 18, and rebuilds exactly what changed."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import koopmake
from koopmake.pipeline import store
from project import ROOT, Project, install

FIGURE = "results/figures/fig18.pdf"
FIRST_LINK = "results/smoke/models/ks-dt0.125-r21.nc"
LAST_LINK = "results/smoke/models/ks-dt1-r21.nc"
CHANGED_LINK = ["ks={overrides: {'ks-dt0.5-*': {training: {learning_rate: 0.0007}}}}"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Built by an installed wheel, in an empty folder. The tests then add a checkout around it."""
    home = tmp_path_factory.mktemp("built")
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", home, ROOT], check=True
    )
    command, folder = install(next(home.glob("*.whl")), home / "installed"), home / "my café project"
    folder.mkdir()
    arguments = "run", "--cores", "all", FIGURE, "--config", "preset=smoke"
    done = subprocess.run([*command, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-5000:]
    assert len(list(folder.glob("results/smoke/models/*.nc"))) == 8
    return Project.fresh(folder)


@pytest.fixture
def built(original, tmp_path):
    return original.copy(tmp_path / "a copy")


def test_the_figure_and_its_models_describe_themselves(original):
    numbers = xr.load_dataset(original.root / "results/figures/fig18.nc")
    assert numbers.prediction_loss.sizes == {"rank": 2, "dt": 4}
    assert numbers.preset == "smoke"
    assert json.loads(numbers.lineage)["models/ks-dt1-r21.nc"]["settings"]["training"]["steps"] == 4

    test = xr.load_dataset(original.smoke / "data/ks-dt1-test.nc").u
    forecast = koopmake.load(original.root / LAST_LINK).predict(test.isel(time=0), steps=50)
    errors = ((forecast - test) ** 2).mean("x") / ((test**2).mean("x") + 1e-5)
    assert float(errors[:, 1:].mean()) == pytest.approx(float(numbers.prediction_loss.sel(rank=21, dt=1)), rel=1e-3)


def test_a_second_run_a_touch_a_comment_a_message_or_other_cores_rebuild_nothing(built):
    assert built.rebuilt(FIGURE) == set()
    for pattern in ("src/**/*.py", "config/*", "workflow/**/*.smk", "results/smoke/[dm]*/*.nc"):
        for path in built.root.glob(pattern):
            path.touch()
    built.edit("src/koopmake/data/scoring.py", "\nFLOOR =", "\n# A remark.\n\nFLOOR =")
    built.edit("src/koopmake/koopman/losses.py", "five relative losses", "five losses")
    built.edit("src/koopmake/koopman/training/trainer.py", "Lower its learning_rate", "Lower the rate")
    built.edit("config/smoke.yaml", "\nks:", "\n# A remark.\nks:")
    assert built.rebuilt("fig18", cores=1) == set()


def test_an_edit_to_drawing_code_only_redraws(built):
    before = (built.root / FIGURE).read_bytes()
    built.edit("src/koopmake/studies/paper/ks.py", "Test prediction loss", "Loss")
    assert built.rebuilt(FIGURE) == {"figures/fig18.pdf", FIGURE, "results/figures/fig18.nc"}
    assert (built.root / FIGURE).read_bytes() != before


def test_an_edit_to_the_loss_trains_again_but_does_not_simulate(built):
    built.edit("src/koopmake/data/scoring.py", "FLOOR = 1e-5", "FLOOR = 2e-5")
    folders = [path.split("/")[0] for path in built.rebuilt(FIGURE, "--dry-run")]
    assert folders.count("models") == 8
    assert "data" not in folders
    assert built.trained(FIRST_LINK) == {"ks-dt0.125-r21"}


def test_a_changed_link_retrains_itself_and_the_next_and_reverting_retrains_nothing(built):
    before = (built.root / LAST_LINK).read_bytes()
    assert built.trained(LAST_LINK, config=CHANGED_LINK) == {"ks-dt0.5-r21", "ks-dt1-r21"}
    assert (built.root / LAST_LINK).read_bytes() != before
    assert built.trained(LAST_LINK) == set()
    assert (built.root / LAST_LINK).read_bytes() == before

    assert {path.parent.name for path in store.prune(built.smoke)} == {"ks-dt0.5-r21", "ks-dt1-r21"}
    assert len(list(built.smoke.glob("store/*/*.nc"))) == 8


def test_switching_preset_and_back_retrains_nothing(built):
    before = (built.root / FIGURE).read_bytes()
    shutil.copy(built.root / "config/smoke.yaml", built.root / "config/mine.yaml")
    shutil.copytree(built.smoke, built.root / "results/mine")
    assert built.trained(FIGURE, "--forcerun", "draw_figure", preset="mine") == set()
    assert (built.root / FIGURE).read_bytes() != before
    assert built.rebuilt(FIGURE) == {FIGURE, "results/figures/fig18.nc"}
    assert (built.root / FIGURE).read_bytes() == before


def test_deleting_the_data_retrains_nothing(built):
    shutil.rmtree(built.smoke / "data")
    assert built.rebuilt(FIGURE) == set()
    assert built.trained(FIRST_LINK, "--forceall") == set()
    assert (built.smoke / "data/ks-dt0.125-train.nc").exists()


def test_rebuilding_from_simulation_to_figure_gives_identical_bytes(built, original):
    store.forget(built.smoke, "ks-dt1-r21")
    assert built.trained(FIGURE, "--forcerun", "results/smoke/data/ks-dt1-train.nc", cores=1) == {"ks-dt1-r21"}
    for path in (FIGURE, "results/figures/fig18.nc", LAST_LINK):
        assert (built.root / path).read_bytes() == (original.root / path).read_bytes()


def test_repeats_add_seeds_beside_the_first_and_are_kept_in_the_store(built):
    twice, single = ["seeds={repeats: 2}"], xr.load_dataset(built.root / "results/figures/fig18.nc")
    images = "results/figures/fig18.png", "results/figures/fig18.svg"
    assert len(built.trained("fig18", *images, config=twice)) == 8
    both = xr.load_dataset(built.root / "results/figures/fig18.nc")
    np.testing.assert_array_equal(both.prediction_loss_by_seed[0], single.prediction_loss)
    np.testing.assert_allclose(both.prediction_loss, both.prediction_loss_by_seed.mean("seed"))
    assert koopmake.load(built.smoke / "repeat2/models/ks-dt1-r21.nc").dataset.seed == 1
    assert b"Medians of 2" in (built.root / images[1]).read_bytes()
    assert store.prune(built.smoke) == []


def test_data_sets_are_independent(original):
    starts = np.concatenate([xr.load_dataset(path).u[:, 0] for path in original.smoke.glob("data/*.nc")])
    assert len(np.unique(starts, axis=0)) == len(starts) > 100


def test_a_stale_file_is_caught_even_without_snakemakes_records(built):
    shutil.rmtree(built.root / ".snakemake")
    assert "Add --forceall" in built.snakemake("check_fig18", config=CHANGED_LINK, succeeds=False)


def test_one_figure_is_checked_against_its_presets_own_reference(built):
    assert "no reference" in built.snakemake("check_fig18", succeeds=False)
    built.snakemake("renew_reference_fig18")
    assert "1 identical" in built.snakemake("check_fig18")
    assert not (built.smoke / "figures/fig17.pdf").exists()

    whole = (built.root / FIGURE).read_bytes()
    (built.root / FIGURE).write_bytes(whole[:-200])
    assert "cut short" in built.snakemake("check_fig18", succeeds=False)
    (built.root / FIGURE).write_bytes(whole)

    reference = built.root / "results/reference/presets/smoke/figures/fig18.nc"
    numbers = xr.load_dataset(reference)
    numbers.assign(prediction_loss=numbers.prediction_loss / 2).to_netcdf(reference)
    assert "1 changed" in built.snakemake("check_fig18", succeeds=False)
    assert "(x2)" in (built.root / "results/check.html").read_text()


SMALLEST = "results/smoke/data/heat-validation.nc"


def test_away_from_the_checkout_the_folders_config_lies_under_the_preset(tmp_path):
    (tmp_path / "config").mkdir()
    (tmp_path / "config/config.yaml").write_text("preset: smoke\nseeds: {data: 7}\nheat: {data: {validation: 99}}")
    subprocess.run(
        [Path(sys.executable).with_name("koopmake"), "run", "--cores", "1", SMALLEST], cwd=tmp_path, check=True
    )
    data = xr.load_dataset(tmp_path / SMALLEST)
    assert (int(data.seed), data.sizes["trajectory"]) == (7, 6)


def test_it_works_as_a_module_of_another_workflow(tmp_path):
    (tmp_path / "config").mkdir()
    (tmp_path / "config/config.yaml").write_text("samples: [a, b]")
    (tmp_path / "Snakefile").write_text(
        f"module koopmake:\n    snakefile: {str(ROOT / 'workflow/Snakefile')!r}\n    config: {{'preset': 'smoke'}}\n"
        "use rule * from koopmake as koopmake_*\n"
    )
    for words in (["--dry-run", "koopmake_all"], [SMALLEST]):
        subprocess.run([sys.executable, "-m", "snakemake", "--cores", "1", *words], cwd=tmp_path, check=True)
    assert xr.load_dataset(tmp_path / SMALLEST).sizes["trajectory"] == 6
