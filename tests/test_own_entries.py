"""The shipped examples of a user's file and an exponax equation in the workflow, and the package from a git URL."""

import json
import shutil
import subprocess

import exponax
import jax
import numpy as np
import pytest
import xarray as xr

import koopmake
from koopmake.systems.equations import ExponaxSimulation
from koopmake.systems.exponax_steppers import _with_complex_coefficients, simulate_exponax
from project import ROOT, install, plan

EXAMPLES = "--configfile", "examples/own.yaml"
BRIEF = [
    "own={pendulum: {steps: 2, ranks: [2]}, fisher: {steps: 2, ranks: [12], simulate: {trajectories: 8, points: 16}}}"
]
HEAT = {"equation": "Diffusion", "parameters": {"diffusivity": 1}, "length": 2 * np.pi, "dt": 0.1, "trajectories": 3}


def test_the_examples_build_and_a_file_is_refitted_only_when_its_content_changes(project):
    assert project.trained("own", *EXAMPLES, config=BRIEF) == {"pendulum", "pendulum-r2", "fisher", "fisher-r12"}
    assert len(list(project.root.glob("results/figures/*.pdf"))) == 4
    assert xr.load_dataset(project.root / "results/figures/fisher-ranks.nc")["rank"].values.tolist() == [12]
    assert koopmake.load(project.smoke / "models/fisher.nc").predict(np.full(16, 0.3), 2).shape == (3, 16)

    project.edit("examples/pendulum.csv", "0.53882", "0.53883")
    stale = project.rebuilt("own", "--dry-run", *EXAMPLES, config=BRIEF)
    assert {path for path in stale if path.startswith("models")} == {"models/pendulum.nc", "models/pendulum-r2.nc"}


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"file": "absent.nc"}, "own.a.file: there is no file"),
        ({}, "either `file` or `simulate`"),
        ({"fiel": 1}, "'file'"),
    ],
)
def test_a_bad_entry_is_refused_before_any_job(entry, message):
    with pytest.raises(koopmake.KoopmakeError, match=message):
        plan(own={"a": entry})


def test_an_exponax_equation_gets_its_parameters_and_time_step():
    runs = np.concatenate(list(simulate_exponax(ExponaxSimulation(**HEAT), np.random.default_rng(0)).blocks))
    spectra = np.fft.rfft(runs)[..., 1:4]
    np.testing.assert_allclose(spectra[:, 2], spectra[:, 0] * np.exp(-0.2 * np.arange(1, 4) ** 2), atol=1e-3)
    for change, message in [
        ({"equation": "Heat"}, "It has: .*Diffusion"),
        ({"parameters": {"nu": 1}}, "It has: diffusivity"),
    ]:
        with pytest.raises(koopmake.KoopmakeError, match=message):
            simulate_exponax(ExponaxSimulation(**HEAT | change), np.random.default_rng(0))


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_the_complex_coefficients_are_exponaxs_own_where_nothing_disperses(order):
    theirs = exponax.stepper.Burgers(1, 6.0, 16, 0.3, order=order)
    for ours, expected in zip(*map(jax.tree.leaves, (_with_complex_coefficients(theirs), theirs)), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-5)


def test_a_dispersive_equation_converges_at_second_order():
    def last(substeps):
        settings = ExponaxSimulation(
            equation="KortewegDeVries",
            length=20,
            dt=0.5,
            snapshots=3,
            trajectories=2,
            substeps=substeps,
        )
        return next(iter(simulate_exponax(settings, np.random.default_rng(0)).blocks))[:, -1]

    coarse, fine = (np.linalg.norm(last(substeps) - last(160)) for substeps in (10, 20))
    assert np.log2(coarse / fine) > 1.7


def test_an_oversized_grid_is_refused_before_it_is_made():
    with pytest.raises(koopmake.KoopmakeError, match="the limit is"):
        simulate_exponax(ExponaxSimulation(**HEAT, points=10**6, dimensions=2), np.random.default_rng(0))


def test_installed_from_a_git_url_it_fits_and_carries_its_workflow(project, tmp_path):
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, project.root)
    identity = "-c", "user.name=test", "-c", "user.email=test@localhost"
    for words in (["init"], ["add", "."], [*identity, "commit", "-m", "Test"]):
        subprocess.run(["git", *words], cwd=project.root, check=True, capture_output=True)
    command = install(f"git+{project.root.as_uri()}", tmp_path / "installed")
    for words in (
        ["fit", ROOT / "examples/pendulum.csv", "-o", "model.nc", "--steps", "2", "--delays", "1"],
        ["run", "--dry-run", "results/figures/fig18.pdf"],
    ):
        subprocess.run([*command, *words], cwd=tmp_path, check=True)
    assert koopmake.load(tmp_path / "model.nc").rank == 2


def test_a_column_name_cannot_end_the_reports_script():
    name = "</script><b>"
    own = plan(own={"mine": {"file": str(ROOT / "examples/pendulum.csv"), "var": name}})
    assert "<" not in own.spec("models/mine.nc") + own.settings_summary("figures/mine-report.nc")
    assert name in json.loads(own.spec("models/mine.nc"))["settings"]["fit"]["var"]
