import os
import re
import subprocess
import sys

import jax
import pytest

from koopmake.errors import KoopmakeError
from koopmake.pipeline import process


@pytest.fixture
def cuda_machine(project, monkeypatch):
    """A project in which JAX seems installed for CUDA, on a machine that lists one GPU."""
    plugin = project.root / "src/jax_cuda_plugin-1.dist-info"
    plugin.mkdir()
    (plugin / "METADATA").write_text("Name: jax_cuda_plugin\nVersion: 1\n")
    (plugin / "entry_points.txt").write_text("[jax_plugins]\nxla_cuda12 = absent\n")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    monkeypatch.delenv("JAX_PLATFORMS")
    return project


def test_local_training_is_limited_to_the_gpus_and_fails_at_once_without_one(cuda_machine):
    targets = "results/smoke/models/heat-linear.nc", "results/smoke/models/heat-nonlinear.nc"
    output = cuda_machine.snakemake(*targets, "--keep-going", succeeds=False)
    started_and_ended = re.findall(r"^(localrule|Error in rule) train_model", output, re.MULTILINE)
    assert started_and_ended[:4] == ["localrule", "Error in rule"] * 2
    assert "./run --extra cuda" in output
    assert "0%, step" not in output
    assert "computing on cpu" in cuda_machine.snakemake(targets[0], "--set-resources", "train_model:gpu=0")


def test_a_cluster_job_that_finds_no_gpu_names_the_fix(monkeypatch):
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    assert process.claim_gpu(is_submitted=True) is None  # the tests ask for the CPU
    assert jax.default_backend() == "cpu"
    monkeypatch.delenv("JAX_PLATFORMS")
    with pytest.raises(KoopmakeError, match="Install JAX for CUDA"):
        process.claim_gpu(is_submitted=True)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    with pytest.raises(KoopmakeError, match="The cluster gave it none"):
        process.claim_gpu(is_submitted=True)
    assert process.claim_gpu(is_submitted=False) is None


def test_local_jobs_take_different_gpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with process.take_one(["a", "b"]):
        assert os.environ["CUDA_VISIBLE_DEVICES"] == "a"
        other_job = "from koopmake.pipeline.process import take_one; print(take_one(['a', 'b']).name)"
        assert subprocess.check_output([sys.executable, "-c", other_job], text=True).strip().endswith("gpu-b")
