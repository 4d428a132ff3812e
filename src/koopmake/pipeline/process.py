"""The threads and the GPU of a process that computes. NumPy and JAX read their part when they are imported."""

import gc
import os
import shutil
import subprocess
import time
from importlib.metadata import entry_points
from pathlib import Path
from typing import IO

from koopmake.errors import KoopmakeError
from koopmake.storage.files import acquire_lock


def configure_process() -> None:
    # The size of XLA's thread pool changes the trained weights, and at these sizes a second thread gains little.
    os.environ.update(NPROC="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MPLBACKEND="agg")
    # Most runs take seconds, and the libraries' long-lived objects would cost a fifth of that in collections.
    gc.set_threshold(1_000_000)
    # Each file has one writer, and HDF5's own locks fail on some cluster file systems.
    os.environ.setdefault("HDF5_USE_FILE_LOCKING", "FALSE")


def assigned_gpus() -> list[str]:
    listed = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
    return [gpu for gpu in listed if gpu not in ("", "-1", "NoDevFiles")]


def usable_gpus() -> list[str]:
    """This machine's GPUs, as CUDA_VISIBLE_DEVICES names them, if JAX is installed for them and allowed to use them."""
    if os.environ.get("JAX_PLATFORMS") == "cpu":
        return []
    if not any("cuda" in plugin.name for plugin in entry_points(group="jax_plugins")):
        return []
    if "CUDA_VISIBLE_DEVICES" in os.environ or not shutil.which("nvidia-smi"):
        return assigned_gpus()
    listing = subprocess.run(
        ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"], capture_output=True, text=True
    )
    return listing.stdout.split() if listing.returncode == 0 else []


def take_one(gpus: list[str]) -> IO[str]:
    """JAX reserves most of a GPU's memory, so each training job needs one to itself."""
    while True:
        for gpu in gpus:
            if lock := acquire_lock(Path(".snakemake/flocks", f"gpu-{gpu.replace('/', '-')}"), wait=False):
                os.environ["CUDA_VISIBLE_DEVICES"] = gpu
                return lock
        time.sleep(1)


def claim_gpu(*, is_submitted: bool) -> IO[str] | None:
    """Put this training job on a GPU, unless the user chose the CPU. Keep the result for as long as it trains.

    A job that Snakemake submitted to a cluster must find one, and has it to itself. Local jobs share the machine's, if
    it has any.
    """
    gpus = assigned_gpus() if "SLURM_JOB_ID" in os.environ else usable_gpus()
    if os.environ.get("JAX_PLATFORMS") == "cpu" or not (gpus or is_submitted):
        return None
    lock = None if is_submitted else take_one(gpus)

    import jax

    try:
        jax.devices("gpu")
    except RuntimeError as error:
        remedy = (
            "Install JAX for CUDA with `./run --extra cuda python -V`, or in conda with "
            "`pip install -c constraints.txt -e '.[cuda]'`."
            if gpus
            else "The cluster gave it none: name a partition that has them, with "
            "`--set-resources train_model:slurm_partition=NAME`."
        )
        raise KoopmakeError(
            f"This job trains on a GPU, but JAX finds none ({error}). {remedy} "
            "To train on the CPU instead, add `--set-resources train_model:gpu=0`."
        ) from None
    return lock
