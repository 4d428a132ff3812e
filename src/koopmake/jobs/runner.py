"""Run one job, unless the store already holds its result."""

import logging
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from typing import Any

from koopmake.files import copy_whole
from koopmake.gpus import claim_gpu
from koopmake.locks import acquire
from koopmake.store import Entry

log = logging.getLogger(__name__)


def _compute(spec: dict[str, Any], target: Path, checkpoint: Path) -> None:
    # Imported here so that restoring from the store stays quick.
    from koopmake.jobs.outputs import require_current, write_result
    from koopmake.jobs.task import Task

    require_current({Path(spec["inputs"][role]): digest for role, digest in spec["input_digests"].items()})
    task = Task(
        name=spec["name"],
        preset=spec["preset"],
        settings=spec["settings"],
        seed=spec["seed"],
        inputs={role: Path(path) for role, path in spec["inputs"].items()},
        plugin=import_module(f"koopmake.{spec['plugin']}") if spec["plugin"] else None,
        checkpoint=checkpoint,
    )
    write_result(import_module(f"koopmake.{spec['module']}").run(task), target, spec)


def run_job(spec: dict[str, Any], *, is_training: bool, is_submitted: bool) -> None:
    folder = Path("results", spec["preset"])
    output = folder / spec["output"]
    entry = Entry(folder, spec["name"], spec["digest"])
    # A job outlives a killed Snakemake. Its successor waits here, and then finds the work done.
    lock_path = Path(".snakemake/flocks", output)
    if not (lock := acquire(lock_path, wait=False)):
        log.info("%s: waiting for the same job of an earlier run", spec["name"])
        lock = acquire(lock_path, wait=True)

    with lock or nullcontext():
        if not spec["stored"]:
            _compute(spec, output, entry.checkpoint)
            return
        if entry.result.exists():
            log.info("%s: restored from the store", spec["name"])
        else:
            with (claim_gpu(is_submitted=is_submitted) if is_training else None) or nullcontext():
                _compute(spec, entry.result, entry.checkpoint)
            entry.record_cost()
        entry.checkpoint.unlink(missing_ok=True)
        # A copy, not a link, so that nothing done to the target can reach the store.
        copy_whole([entry.result], [output])
