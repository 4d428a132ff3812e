"""Each run's valid prediction time, over all its repeats and starts."""

import xarray as xr

from koopmake.jobs.task import Task
from koopmake.lorenz.runs import exponent_for, read_runs, summary
from koopmake.tables.rows import table_of


def run(task: Task) -> xr.Dataset:
    runs, exponents = read_runs(task), task.read("exponents")
    keys = ["method", "variant", "noise"]
    if len({run.system.item() for run in runs}) > 1:
        keys.insert(0, "system")
    rows = []
    for run in runs:
        times = {name: value.item() for name, value in summary(run, task.settings).items()}
        rows.append(
            {key: run[key].item() for key in (*keys, "parameters")}
            | {name: times[name] for name in ("vpt_mean", "vpt_std")}
            | {"vpt_lyapunov": times["vpt_mean"] * exponent_for(run, exponents)}
            | {name: times[name] for name in ("published", "cut_off")}
        )
    return table_of(rows, keys)
