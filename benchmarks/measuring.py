"""What the jobs share: data, clocks, and running a peer."""

import json
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from koopmake.data.scoring import relative_error

PEERS = Path(__file__).absolute().parent / "peers"
BUILT = Path("results/default")
PROBLEMS = {"Burgers": ("burgers-data3", "burgers"), "KS": ("ks-dt0.125", "ks-dt0.125")}
"""The stems of each one's training data and test data."""


def built(path: str) -> Path:
    if not (BUILT / path).exists():
        sys.exit(f"Build the data and models first: ./run snakemake --cores all {BUILT / path}")
    return BUILT / path


def trajectories(name: str) -> np.ndarray:
    return xr.load_dataset(built(f"data/{name}.nc")).u.values


def losses(forecast: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The paper's pooled loss, and the plain mean square error over the data's mean square, which peers train on."""
    with np.errstate(all="ignore"):
        pooled = relative_error(forecast, truth)[:, 1:].mean(dtype=float)
        plain = ((forecast - truth)[:, 1:] ** 2).mean(dtype=float) / (truth[:, 1:] ** 2).mean(dtype=float)
    return np.nan_to_num([pooled, plain], nan=np.inf)


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    """The result, and the CPU seconds."""
    began = time.process_time()
    return work(), time.process_time() - began


def warm_seconds(work: Callable[[], Any], repeats: int = 3) -> float:
    """The least of some calls, after one that compiles."""
    work()
    return min(timed(work)[1] for _ in range(repeats))


@cache
def _peers_python() -> Path:
    """dlkoopman pins an older NumPy than ours."""
    folder = PEERS.parents[1] / ".venv-peers"
    if not folder.exists():
        venv.create(folder, with_pip=True)
    python = folder / "bin/python"
    subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", PEERS / "requirements.txt"], check=True)
    return python


def run_peer(script: str, **inputs: Any) -> tuple[np.ndarray, dict[str, Any]]:
    """A peer's forecast, and what it reports. Its own clock leaves out its imports and these files."""
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "inputs.npz"), **inputs)
        done = subprocess.run([_peers_python(), PEERS / script], cwd=folder, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{script} failed:\n{done.stderr[-3000:]}")
        return np.load(Path(folder, "forecast.npy")), json.loads(done.stdout.splitlines()[-1])
