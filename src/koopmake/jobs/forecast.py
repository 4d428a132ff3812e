"""Fit some forecasters on one system, several times each, and record the errors of their forecasts."""

import logging

import xarray as xr

from koopmake.jobs.task import Task
from koopmake.lorenz.experiment import Experiment
from koopmake.lorenz.settings import Protocol
from koopmake.lorenz.systems import lorenz_system, system_named
from koopmake.seeds import random_stream

log = logging.getLogger(__name__)


def run(task: Task) -> xr.Dataset:
    settings, repeats = task.settings, range(task.settings["repeats"])
    system = system_named(settings["system"], settings["rho"])
    experiment = Experiment(system, Protocol(**settings["protocol"]), settings["noise"], settings["data_seed"])
    imperfect = [lorenz_system(settings["rho"] + settings["rho_error"]) for _ in repeats]
    suffix = ""
    if "inferred" in task.inputs:
        inferred = task.read("inferred")
        imperfect = [system._replace(parameters=tuple(row)) for row in inferred.estimate.values.tolist()]
        suffix = f"-inferred-by-{inferred.method.item()}"

    results = []
    for method, options in settings["methods"]:
        fits = []
        for repeat in repeats:
            log.info("%s: %s, fit %d of %d", task.name, method, repeat + 1, len(repeats))
            seed = int(random_stream(task.seed, task.name, repeat).integers(2**31))
            fits.append(experiment.run(method, options, repeat, seed, imperfect[repeat]))
        results.append(fits[0].assign(nrmse=xr.concat([fit.nrmse for fit in fits], "repeat")))
    case = {key: settings[key] for key in ("system", "rho", "noise", "variant")}
    return xr.concat(results, "method").assign_coords(
        case | {"method": [name + suffix for name, _ in settings["methods"]]}
    )
