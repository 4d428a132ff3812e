"""Copied into a test project as sitecustomize.py: it strikes, once, at the moment that the file `trap` names.

It patches the running job, not its source, so the job's digest is that of an undisturbed run.
"""

import json
import os
import signal
import sys
import time
from pathlib import Path

TRAP = Path("trap")


def strike(order, supervisor=None):
    TRAP.unlink()
    if order.get("snakemake"):
        os.kill(order["snakemake"], signal.SIGKILL)
    if order.get("signal"):
        os.kill(os.getpid(), order["signal"])
    if order.get("hold"):
        Path("held").write_text(os.environ.get("SLURM_JOB_ID", "local"))
        # Held until the test lets go, or until the job is asked to stop.
        while Path("held").exists() and not supervisor.must_stop:
            time.sleep(0.1)
        Path("held").unlink(missing_ok=True)


def after(owner, name, action):
    original = getattr(owner, name)

    def trapped(*arguments, **options):
        result = original(*arguments, **options)
        if TRAP.exists():
            action(*arguments)
        return result

    setattr(owner, name, trapped)


def lay(order):
    if order["moment"] == "simulation":
        from koopmake.systems.equations import Equation

        # The second call comes from the first block, with the file open and unfinished.
        after(
            Equation,
            "grid",
            lambda *_: any(Path().glob(f"results/*/data/.partial.*.{order['job']}.nc")) and strike(order),
        )
    if order["moment"] == "training":
        from koopmake.koopman.training import supervision

        supervision.CHECKPOINT_SECONDS = order.get("checkpoint_seconds", 0)
        after(supervision._Supervisor, "__call__", lambda supervisor, *_: strike(order, supervisor))
    if order["moment"] == "write":
        import xarray

        after(xarray.Dataset, "to_netcdf", lambda _, path: os.truncate(path, 1000) or strike(order))


if "koopmake.pipeline.runner" in sys.orig_argv and TRAP.exists():
    _order = json.loads(TRAP.read_text())
    if json.loads(sys.orig_argv[3])["name"] == _order["job"]:
        lay(_order)
