"""Fig 18 through the shipped profile, on a real one-node SLURM whose two GPUs are dummies."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from project import ROOT, Project, wait_until

SANDBOX = ROOT / "tests/slurm-sandbox"
CANCELLED = "ks-dt0.25-r21"
QUICK_POLLING = "--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"


@pytest.fixture
def in_cluster():
    """The words that run a command inside the cluster."""
    if not (os.environ.get("KOOPMAKE_REQUIRE_SLURM") or (shutil.which("slurmctld") and os.geteuid() == 0)):
        pytest.skip("needs root, and the packages slurmctld, slurmd, slurm-client, munge and iproute2")
    # Not tmp_path: munge wants its socket under folders that everyone may enter.
    with tempfile.TemporaryDirectory(prefix="koopmake-slurm-") as folder:
        try:
            subprocess.run([SANDBOX, "up", folder], check=True)
            yield [SANDBOX, "run", folder]
        finally:
            subprocess.run([SANDBOX, "down", folder], check=True)


def test_fig18_builds_on_slurm_with_gpus_for_training_alone_and_resumes_a_cancelled_job(in_cluster, tmp_path):
    # JAX_PLATFORMS=cpu, which conftest sets, is what tells the jobs not to look for the dummy GPUs.
    project = Project.fresh(Path(tmp_path, "cluster"))
    project.set_trap(job=CANCELLED, moment="training", hold=True, checkpoint_seconds=1e9)
    arguments = "results/figures/fig18.pdf", "--profile", "workflow/profiles/slurm", *QUICK_POLLING
    arguments += "--set-resources", "train_model:runtime=20"
    log, held = tmp_path / "snakemake.log", project.root / "held"
    with log.open("w") as file:
        run = project.start(*arguments, cores=None, prefix=in_cluster, stdout=file)
    try:
        wait_until(lambda: run.poll() is not None or (held.exists() and held.read_text()))
        assert held.exists(), log.read_text()[-5000:]
        subprocess.run([*in_cluster, "scancel", held.read_text()], check=True)
        assert run.wait() == 0, log.read_text()[-5000:]
    finally:
        run.kill()

    assert (project.root / "results/figures/fig18.pdf").stat().st_size > 0
    assert "resuming from step 2" in (project.smoke / f"logs/models/{CANCELLED}.log").read_text()
    jobs = subprocess.run([*in_cluster, "scontrol", "show", "job"], capture_output=True, text=True).stdout.split("\n\n")
    asked = [(re.search(r"Comment=rule_(\w+?)_wildcards", job)[1], "gres:gpu" in job) for job in jobs if job.strip()]
    assert asked.count(("train_model", True)) == 9
    listing = "squeue", "--states=all", "--noheader", "--noconvert", "--sort=i", "--format=%k %m"
    requests = subprocess.check_output([*in_cluster, *listing], text=True)
    first, retried = map(int, re.findall(rf"rule_train_model\S+{CANCELLED} (\d+)", requests))
    assert retried == pytest.approx(1.5 * first, abs=1)
    assert {rule for rule, has_gpu in asked if has_gpu} == {"train_model"}
    assert {rule for rule, has_gpu in asked if not has_gpu} >= {"simulate_data", "score_model", "draw_figure"}
