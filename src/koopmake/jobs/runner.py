"""Run one job, unless the store already holds its result."""

import logging
from importlib import import_module
from pathlib import Path
from typing import Any

from koopmake.files import copy_whole
from koopmake.store import Entry

log = logging.getLogger(__name__)


def _compute(spec: dict[str, Any], target: Path, checkpoint: Path) -> None:
    # Imported here so that restoring from the store stays quick.
    from koopmake.jobs.outputs import write_result
    from koopmake.jobs.task import Task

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


def run_job(spec: dict[str, Any]) -> None:
    folder = Path("results", spec["preset"])
    output = folder / spec["output"]
    entry = Entry(folder, spec["name"], spec["digest"])
    if not spec["stored"]:
        _compute(spec, output, entry.checkpoint)
        return
    if entry.result.exists():
        log.info("%s: restored from the store", spec["name"])
    else:
        _compute(spec, entry.result, entry.checkpoint)
    entry.checkpoint.unlink(missing_ok=True)
    # A copy, not a link, so that nothing done to the target can reach the store.
    copy_whole([entry.result], [output])
