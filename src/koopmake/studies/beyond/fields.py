"""`fit` with no option on fields in two dimensions, beside the best DMD."""

import dataclasses
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from koopmake.data.scoring import Trial
from koopmake.pipeline.job import Job, Task
from koopmake.storage.tabulation import table_of
from koopmake.studies.config import Config
from koopmake.studies.own.entries import fit_job, source_of
from koopmake.studies.paper.examples import read_model
from koopmake.studies.result import Result
from koopmake.studies.style import FIELD_COLOURS, FULL_WIDTH, with_range

if TYPE_CHECKING:
    from koopmake.koopman.model import KoopmanModel

TEST_SHARE = 0.15
SOURCES = {"truth": "Truth", "lifted": "Lifted model", "dmd": "Best DMD"}


def jobs(config: Config) -> Iterator[Job]:
    for name, entry in config.fields.items():
        stem, source = f"fields-{name}", source_of(f"fields-{name}", entry, config.seeds)
        for data in source[0]:
            unseen = data.settings | {"trajectories": math.ceil(TEST_SHARE * data.settings["trajectories"])}
            yield from (data, dataclasses.replace(data, output=f"data/{stem}-test.nc", settings=unseen))
        yield fit_job(f"models/{stem}-lifted.nc", entry, source, config.seeds)
        yield fit_job(
            f"models/{stem}-dmd.nc",
            entry,
            source,
            config.seeds,
            architecture="dmd",
            symmetries=["shift"],
            steps=None,
            network=None,
            training=None,
        )


def _cases(task: Task) -> Iterator[tuple[str, np.ndarray, dict[str, "KoopmanModel"]]]:
    """Each problem, with its test runs (run, time, ...) and its models."""
    for name in task.settings["problems"]:
        yield (
            name,
            task.read(f"data/{name}").u.values,
            {kind: read_model(task.path(f"{kind}/{name}")) for kind in ("lifted", "dmd")},
        )


def _table(task: Task) -> xr.Dataset:
    """The paper's prediction loss, on runs that `fit` never saw."""
    rows = []
    for name, runs, models in _cases(task):
        trial, ours = Trial(list(runs.reshape(*runs.shape[:2], -1))), models["lifted"]
        loss, dmd_loss = (trial.mean_error(model.rollout.forecast) for model in models.values())
        row = {"problem": name, "state_size": ours.layout.size, "latent_size": ours.rank, "prediction_loss": loss}
        row |= {key: ours.dataset.attrs.get(key, np.nan) for key in ("round_trip_loss", "centred_linearity_loss")}
        rows.append(row | {"dmd_prediction_loss": dmd_loss, "gain": dmd_loss / loss})
    return table_of(rows, ["problem"])


def _examples(task: Task) -> xr.Dataset:
    """The first channel at the end of the test run whose first state is largest, which is the least linear."""
    fields = []
    for name, runs, models in _cases(task):
        run = runs[np.square(runs[:, 0] - runs[:, 0].mean()).reshape(len(runs), -1).sum(axis=1).argmax()]
        # The linear forecast itself, which `predict` would hold at the mean if it ran away.
        start, ahead = run[0].reshape(1, 1, -1), np.empty((1, len(run) - 1, 0))
        flat = [run[-1].ravel(), *(model.rollout.forecast(start, ahead)[0, -1] for model in models.values())]
        ends = np.reshape(flat, (len(SOURCES), -1, *run.shape[-2:]))[:, 0].astype(np.float32)
        fields.append(
            xr.DataArray(
                ends, {"source": list(SOURCES), "x": np.arange(run.shape[-2]), "y": np.arange(run.shape[-1])}
            ).expand_dims(problem=[name])
        )
    table = task.read("table").swap_dims(row="problem").drop_vars("row", errors="ignore")
    return xr.Dataset({"field": xr.concat(fields, "problem", join="outer")}).assign(
        table[["prediction_loss", "dmd_prediction_loss", "latent_size"]]
    )


def _draw_examples(numbers: xr.Dataset) -> Figure:
    figure = Figure((FULL_WIDTH, 2.05 * numbers.sizes["problem"]))
    for row, name in zip(
        figure.subplots(numbers.sizes["problem"], 3, squeeze=False), numbers.problem.values, strict=True
    ):
        case = numbers.sel(problem=name)
        truth = case.field.sel(source="truth")
        notes = [
            "",
            f"latent size {int(case.latent_size):,}\nloss {with_range(case, 'prediction_loss')}",
            f"loss {with_range(case, 'dmd_prediction_loss')}",
        ]
        for axes, (source, title), note in zip(row, SOURCES.items(), notes, strict=True):
            field = case.field.sel(source=source).dropna("x", how="all").dropna("y", how="all")
            image = axes.imshow(
                field.T,
                FIELD_COLOURS,
                vmin=float(truth.min()),
                vmax=float(truth.max()),
                origin="lower",
                interpolation="none",
            )
            axes.set(title=title if name == numbers.problem[0] else "", xlabel=note, xticks=[], yticks=[])
        row[0].set_ylabel(name.replace("_", " ").title())
        figure.colorbar(image, ax=row)
    return figure


def results(config: Config, published: dict[str, Any]) -> list[Result]:
    endings = {
        "data": "data/fields-{}-test.nc",
        "lifted": "models/fields-{}-lifted.nc",
        "dmd": "models/fields-{}-dmd.nc",
    }
    inputs = {f"{role}/{name}": path.format(name) for name in config.fields for role, path in endings.items()}
    settings = {"problems": list(config.fields)}
    return [
        Result(
            "beyond_fields",
            _examples,
            inputs | {"table": "tables/beyond_fields.nc"},
            _draw_examples,
            settings,
            title="Fields in two dimensions",
            caption="The first channel at the end of the largest test run: the truth, the forecast of `fit` with no "
            "option, and that of the best DMD. Each forecast is one encoding, powers of K and one decoding.",
            examples="field",
        ),
        Result("beyond_fields", _table, inputs, settings=settings, unjudged="gain"),
    ]
