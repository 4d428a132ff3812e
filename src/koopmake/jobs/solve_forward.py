"""Solve the Lorenz equations with a PINN, several times, and record the errors as a forecast's are."""

import numpy as np
import xarray as xr

from koopmake.forecast.selection import normalised_error
from koopmake.jobs.task import Task
from koopmake.lorenz.forward_pinn import solve_by_windows, solve_whole
from koopmake.lorenz.systems import lorenz_system, orbit
from koopmake.seeds import random_stream


def run(task: Task) -> xr.Dataset:
    method, steps, dt, rho = (task.settings[key] for key in ("method", "steps", "dt", "rho"))
    system = lorenz_system(rho)
    count, training = (round(task.settings[key] / dt) for key in ("horizon", "train_until"))
    times, states = dt * np.arange(1, count + 1), orbit(system, dt, max(count, training))
    truth, deviation = states[1 : count + 1], states[: training + 1].std(axis=0)
    streams = [random_stream(task.seed, task.name, repeat) for repeat in range(task.settings["repeats"])]
    solved = [
        solve_whole(system, times, steps, random)
        if method == "pinn-whole"
        else solve_by_windows(system, times, steps, random, is_frozen=method == "pinn-frozen")
        for random in streams
    ]
    errors = np.stack([normalised_error(solution, truth, deviation) for solution, _ in solved])
    case = {"system": "lorenz", "rho": rho, "noise": 0.0, "variant": "slides" if method == "pinn-whole" else "tuned"}
    result = xr.Dataset(
        {
            "nrmse": (("repeat", "start", "lead"), errors[:, None]),
            "first_forecast": (("lead", "variable"), solved[0][0]),
            "parameters": solved[0][1],
        },
        coords={"start": [0.0], "lead": times, "variable": list(system.variables)} | case,
    )
    return result.expand_dims(method=[method]).assign_coords(first_truth=(("lead", "variable"), truth))
