"""After any kill, the same command finishes with the weights of an uninterrupted run."""

import shutil
from signal import SIGKILL, SIGTERM

import pytest

from koopmake.koopman.autoencoder import Autoencoder
from koopmake.storage.netcdf import read_dataset
from project import Project, wait_until
from samples import same_weights

MODEL = "heat-nonlinear"
TARGET = f"results/smoke/models/{MODEL}.nc"


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    project = Project.fresh(tmp_path_factory.mktemp("undisturbed"))
    project.snakemake(TARGET)
    return project


@pytest.fixture
def untrained(undisturbed, tmp_path):
    project = undisturbed.copy(tmp_path / "project")
    for folder in ("models", "store"):
        shutil.rmtree(project.smoke / folder)
    return project


def ends_alike(*projects):
    return same_weights(*(Autoencoder.from_dataset(read_dataset(project.root / TARGET)) for project in projects))


@pytest.mark.parametrize("kills_snakemake", [False, True])
@pytest.mark.parametrize("moment", ["simulation", "training", "write"])
def test_a_killed_run_just_continues(untrained, undisturbed, moment, kills_snakemake):
    job = MODEL
    if moment == "simulation":
        job = "heat-train"
        (untrained.smoke / "data/heat-train.nc").unlink()
    run = untrained.start(TARGET)
    untrained.set_trap(job=job, moment=moment, signal=SIGKILL, snakemake=run.pid if kills_snakemake else None)
    run.communicate()
    assert run.returncode != 0
    assert not (untrained.root / "trap").exists()

    assert ("resuming from step 1" in untrained.snakemake(TARGET)) == (moment == "training")
    assert ends_alike(untrained, undisturbed)
    assert len(list(untrained.smoke.glob("store/*/*.nc"))) == 1
    assert not list(untrained.smoke.glob("data/.partial*"))


def test_sigterm_writes_a_checkpoint_that_only_the_same_run_resumes(untrained, undisturbed):
    untrained.set_trap(job=MODEL, moment="training", signal=SIGTERM, checkpoint_seconds=1e9)
    assert "Run the same command again" in untrained.snakemake(TARGET, succeeds=False)
    (checkpoint,) = untrained.smoke.glob("store/*/*.checkpoint.nc")

    assert "resuming" not in untrained.snakemake(TARGET, config=["heat={training: {learning_rate: 0.001}}"])
    assert checkpoint.exists()
    assert "resuming from step 2" in untrained.snakemake(TARGET)
    assert ends_alike(untrained, undisturbed)


def test_a_second_run_is_refused_and_a_successor_waits_for_an_orphaned_job(untrained, undisturbed):
    untrained.set_trap(job=MODEL, moment="training", hold=True)
    first, held = untrained.start(TARGET), untrained.root / "held"
    try:
        wait_until(held.exists)
        assert "another run is at work" in untrained.snakemake(TARGET, succeeds=False)
        first.kill()
        first.wait()
        successor, log = untrained.start(TARGET), untrained.smoke / f"logs/models/{MODEL}.log"
        wait_until(lambda: log.exists() and "waiting for the same job" in log.read_text())
    finally:
        held.unlink(missing_ok=True)
    assert "restored from the store" in successor.communicate()[0]
    assert successor.returncode == 0
    assert ends_alike(untrained, undisturbed)


def test_a_full_disk_gives_a_clear_error_and_damages_nothing(undisturbed, tmp_path):
    project = undisturbed.copy(tmp_path / "project")
    (stored,) = project.smoke.glob("store/*/*.nc")
    before = stored.read_bytes()

    little_room = "bash", "-c", 'ulimit -f 1024; exec "$@"', "bash"
    larger = ["heat={data: {train: 200}}"]
    output = project.snakemake(TARGET, config=larger, prefix=little_room, succeeds=False)
    assert "Could not write results/smoke/data/heat-train.nc" in output
    assert "Traceback" not in output
    assert not list(project.smoke.glob("data/.partial*"))
    assert stored.read_bytes() == before
    assert project.trained(TARGET) == set()
