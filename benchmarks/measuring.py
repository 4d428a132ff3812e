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

import jax
import numpy as np
import xarray as xr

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


def miss(forecast: np.ndarray, truth: np.ndarray) -> float:
    """The root mean square error over the truth's."""
    with np.errstate(all="ignore"):
        return float(np.nan_to_num(np.linalg.norm(forecast - truth) / np.linalg.norm(truth), nan=np.inf))


def beside(ours: tuple[float, float], theirs: tuple[float, float]) -> dict[str, float]:
    """Each is an error and its CPU seconds."""
    return {
        "our error": ours[0],
        "theirs": theirs[0],
        "ours / theirs": ours[0] / theirs[0],
        "our s": ours[1],
        "their s": theirs[1],
    }


def cold(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    """The result, and the CPU seconds with compilation."""
    jax.clear_caches()
    return timed(lambda: function(*arguments, **options))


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
    """The peers have an environment of their own, so that they cannot move our pins."""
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
