"""After any kill, the same command finishes with the weights of an uninterrupted run."""

import shutil
from signal import SIGKILL, SIGTERM

import pytest
from hypothesis import given
from hypothesis import strategies as st

from koopmake.koopman.autoencoder import Autoencoder
from koopmake.storage.files import is_intact, replacing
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


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def test_damaged_checkpoints_and_stored_models_are_set_aside_and_the_logs_keep_each_attempt(untrained, undisturbed):
    untrained.set_trap(job=MODEL, moment="training", signal=SIGTERM)
    untrained.snakemake(TARGET, succeeds=False)
    for pattern in ("*.checkpoint.nc", "?" * 16 + ".nc"):
        (damaged,) = untrained.smoke.glob(f"store/*/{pattern}")
        flip_a_bit(damaged)
        output = untrained.snakemake(TARGET, "--force")
        assert "fails its checksum" in output
        assert "resuming" not in output
        assert "restored" not in output
        assert ends_alike(untrained, undisturbed)
    assert len(list(untrained.smoke.glob("store/*/*.damaged.nc"))) == 2
    attempts = (untrained.smoke / f"logs/models/{MODEL}.attempts.log").read_text()
    assert "was stopped at step" in attempts
    assert attempts.count("computing on cpu") == 4


@given(st.binary(max_size=99), st.data())
def test_a_sealed_file_is_intact_until_any_byte_changes_or_goes(tmp_path_factory, content, data):
    path = tmp_path_factory.mktemp("sealed") / "file.nc"
    with replacing(path, is_sealed=True) as partial:
        partial.write_bytes(content)
    assert is_intact(path)
    whole = path.read_bytes()
    at = data.draw(st.integers(0, len(whole) - 1))
    for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
        path.write_bytes(damaged)
        assert not is_intact(path)
        assert path.with_name("file.damaged.nc").read_bytes() == damaged


def test_two_writers_of_one_file_never_share_a_scratch_file(tmp_path):
    with replacing(tmp_path / "file") as first:
        first.write_text("first")
        with replacing(tmp_path / "file") as second:
            second.write_text("second")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["first"]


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
