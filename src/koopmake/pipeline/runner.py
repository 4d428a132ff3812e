"""`python -m koopmake.pipeline.runner SPEC LOG IS_SUBMITTED GPUS`: run one job, unless its result is stored."""

import gc
import json
import logging
import os
import socket
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from koopmake.errors import KoopmakeError
from koopmake.pipeline.process import assigned_gpus, claim_gpu, configure_process
from koopmake.pipeline.store import Entry
from koopmake.storage.files import acquire_lock, copy_whole, discard_scratch, is_intact

log = logging.getLogger("koopmake")


def _compute(spec: dict[str, Any], folder: Path, target: Path, checkpoint: Path) -> None:
    # Imported only now: NumPy reads the environment then, and restoring from the store stays quick.
    from koopmake.pipeline.outputs import compute
    from koopmake.storage.formats import device_name

    log.info("%s: computing on %s", spec["name"], device_name())
    compute(spec, folder, target, checkpoint)


def run_job(spec: dict[str, Any], *, is_submitted: bool) -> None:
    folder = Path("results", spec["preset"])
    output = folder / spec["path"]
    entry = Entry(folder, spec["name"], spec["digest"])
    # A job outlives a killed Snakemake. Its successor waits here, and then finds the work done.
    lock_path = Path(".snakemake/flocks", output)
    if not (lock := acquire_lock(lock_path, wait=False)):
        log.info("%s: waiting for the same job of an earlier run", spec["name"])
        lock = acquire_lock(lock_path, wait=True)

    with lock or nullcontext():
        for path in (output, entry.result, entry.checkpoint):
            discard_scratch(path)
        if not spec["is_stored"]:
            _compute(spec, folder, output, entry.checkpoint)
            return
        if is_intact(entry.result):
            log.info("%s: restored from the store", spec["name"])
        else:
            with (claim_gpu(is_submitted=is_submitted) if spec["is_training"] else None) or nullcontext():
                _compute(spec, folder, entry.result, entry.checkpoint)
            entry.record_cost()
        entry.checkpoint.unlink(missing_ok=True)
        # A copy, not a link, so that nothing done to the target can reach the store.
        copy_whole([entry.result], [output])


def _configure_process(may_use_gpu: bool) -> None:
    configure_process()
    # Compiled code suits one kind of processor, and a cluster's nodes may differ.
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", f".snakemake/jax/{socket.gethostname()}")
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    if not may_use_gpu:
        os.environ["JAX_PLATFORMS"] = "cpu"


def _configure_logging(path: Path) -> None:
    logging.raiseExceptions = False  # on a full disk, the log file must not bury the message in tracebacks
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler())
    log.addHandler(logging.FileHandler(path, "w", encoding="utf-8"))
    # Snakemake deletes the job's log before each attempt, and with it the cause of the retry.
    attempts = logging.FileHandler(path.with_suffix(".attempts.log"), "a", encoding="utf-8")
    attempts.setFormatter(logging.Formatter(f"%(asctime)s {socket.gethostname()} %(message)s"))
    log.addHandler(attempts)


def main(spec_json: str, log_path: str, submitted: str, gpus: str) -> int:
    spec = json.loads(spec_json)
    is_submitted = submitted == "True"
    # A site that asks for GPUs by `gres` sets `gpu` to 0, and its jobs are given one all the same.
    _configure_process(spec["is_training"] and (gpus != "0" or (is_submitted and bool(assigned_gpus()))))
    _configure_logging(Path(log_path))

    try:
        run_job(spec, is_submitted=is_submitted)
    except KoopmakeError as error:
        log.error("Error: %s", error)
        return 1
    except KeyboardInterrupt:
        return 130
    except Exception:
        log.exception("%s failed", spec["path"])
        return 1
    return 0


if __name__ == "__main__":
    status = main(*sys.argv[1:])
    gc.freeze()  # or Python would collect once more on its way out
    sys.exit(status)
