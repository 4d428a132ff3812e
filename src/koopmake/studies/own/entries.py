"""The data, models and figures of a user's own file or equation."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import xarray as xr
from matplotlib.figure import Figure

from koopmake.errors import KoopmakeError
from koopmake.koopman.fitting.options import LARGEST_RANK, Fitting
from koopmake.pipeline.job import Files, Job, Makers, Task, makers_of
from koopmake.storage.files import content_hash
from koopmake.storage.netcdf import Streamed
from koopmake.storage.repeats import random_stream
from koopmake.studies.config import Config, OwnEntry, Seeds
from koopmake.studies.own.report import draw_report, report_numbers
from koopmake.studies.paper.examples import read_model
from koopmake.studies.result import Result
from koopmake.studies.style import COLOURS, HALF_WIDTH, MARKERS, show_range
from koopmake.systems.equations import ExponaxSimulation

FIT_COPIES = 4
"""Of its data, that a fit may hold at once."""


def simulated_data(task: Task) -> Streamed:
    from koopmake.systems.exponax_steppers import simulate_exponax

    return simulate_exponax(ExponaxSimulation(**task.settings), random_stream(task.seed, task.name))


def _fit(task: Task) -> xr.Dataset:
    from koopmake.data.continuing import with_held_out
    from koopmake.koopman.fitting.fit import fit_dataset

    settings = Fitting(**task.settings["fit"], seed=task.seed)
    path = task.path("data") if task.inputs else Path(task.settings["file"])
    data, held_out = with_held_out(path, settings, task.settings.get("validation"), {})
    for file, digest in task.settings.get("sha256", {}).items():
        if content_hash(Path(file)) != digest:
            raise KoopmakeError(f"{file} changed after this run began. Run the same command again.")
    return fit_dataset(data, held_out, settings, name=task.name, checkpoint=task.checkpoint, is_watched=False)


def _report(task: Task) -> xr.Dataset:
    return report_numbers(read_model(task.path("model")))


def _ranks(task: Task) -> xr.Dataset:
    errors = task.read("models", "validation_error", "held_out_error").reindex({"method": ["network", "DMD"]})
    return errors.mean("horizon").drop_attrs()


def _draw_ranks(numbers: xr.Dataset) -> Figure:
    figure = Figure((HALF_WIDTH, 3.3))
    axes = figure.subplots()
    for method, colour, marker in zip(numbers.method.values, COLOURS, MARKERS, strict=False):
        at = numbers.sel({"method": method})
        axes.plot(at["rank"], at.validation_error, color=colour, marker=marker, label=f"{method}, validation")
        show_range(axes, at["rank"], at, "validation_error", colour)
        axes.plot(at["rank"], at.held_out_error, ":", color=colour, label=f"{method}, test")
    axes.set(xscale="log", yscale="log", xlabel="Rank", ylabel="Mean square error over the variance")
    axes.set_xticks(numbers["rank"].values, numbers["rank"].values)
    axes.set_xticks([], minor=True)
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def source_of(name: str, entry: OwnEntry, seeds: Seeds) -> tuple[list[Job], dict[str, Any], int]:
    """The job that simulates the data, if any; the settings that identify its files; and its size."""
    paths = {key: Path(file).expanduser() for key in ("file", "validation") if (file := getattr(entry, key))}
    for key, path in paths.items():
        if not path.is_file():
            raise KoopmakeError(f"Bad settings:\n  own.{name}.{key}: there is no file {path}, seen from {Path.cwd()}.")
    files: dict[str, Any] = {key: str(path) for key, path in paths.items()}
    files |= {"sha256": {str(path): content_hash(path) for path in paths.values()}} if paths else {}
    if simulation := entry.simulate:
        size = 4 * simulation.trajectories * simulation.snapshots * simulation.points**simulation.dimensions
        return [Job(f"data/{name}.nc", simulated_data, {}, simulation.stated(), seeds.data)], files, size
    return [], files, paths["file"].stat().st_size


def fit_job(
    output: str, entry: OwnEntry, source: tuple[list[Job], dict[str, Any], int], seeds: Seeds, **changes: Any
) -> Job:
    simulated, files, size = source
    options = {key: value for key, value in entry.stated().items() if key in Fitting.model_fields and key != "seed"}
    return Job(
        output,
        _fit,
        {"data": simulated[0].output} if simulated else {},
        files | {"fit": options | changes},
        entry.seed if "seed" in entry.model_fields_set else seeds.training,
        is_stored=True,
        is_repeated=True,
        is_training=True,
        working_bytes=FIT_COPIES * size,
    )


def _makers(name: str, entry: OwnEntry, seeds: Seeds) -> Makers:
    source = source_of(name, entry, seeds)
    ranks = {f"models/{name}.nc": entry.rank} | {
        f"models/{name}-r{rank}.nc": rank for rank in range(1, LARGEST_RANK + 1)
    }
    return makers_of(source[0]) | {
        output: partial(fit_job, output, entry, source, seeds, rank=rank) for output, rank in ranks.items()
    }


def _figures(name: str, entry: OwnEntry) -> Iterator[Result]:
    model, sweep = f"models/{name}.nc", Files(f"models/{name}-r{{rank}}.nc", rank=sorted(set(entry.ranks)))
    yield Result(
        f"{name}-report",
        _report,
        {"model": model},
        draw_report,
        caption="Eigenvalues, leading modes, the error against the horizon, and the first test forecast.",
        examples="*eigenvalue* eigenfunction shown example_*",
    )
    if not (entry.is_periodic or (entry.symmetries and entry.simulate and entry.simulate.dimensions > 1)):
        yield Result(
            f"{name}-ranks",
            _ranks,
            {"models": sweep},
            _draw_ranks,
            caption="The error against the rank. Choose a rank by the validation error, not by the test error.",
        )


def own_entries(config: Config) -> tuple[Makers, list[Result]]:
    makers = {output: make for entry in config.own.items() for output, make in _makers(*entry, config.seeds).items()}
    return makers, [result for entry in config.own.items() for result in _figures(*entry)]
