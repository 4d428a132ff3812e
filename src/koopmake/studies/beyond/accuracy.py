"""The paper, our reproduction of it, our better models and DMD, side by side."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from koopmake.data.scoring import Trial
from koopmake.pipeline.job import Task
from koopmake.storage.tabulation import table_of
from koopmake.studies.beyond.cole_hopf import draw_learned_transform, learned_transform
from koopmake.studies.config import Config
from koopmake.studies.paper.catalogue import DRIFTS, KS_STEPS, MODELS, PAPER_RANKS, ks_problem
from koopmake.studies.paper.examples import read_model
from koopmake.studies.paper.jobs import by_family, data_path, pooled
from koopmake.studies.result import Result
from koopmake.studies.style import BLACK, BLUE, GREY, HALF_WIDTH, PUBLISHED, VERMILION, show_range

REENCODE_EVERY = 10
BETTER_MODELS = {"burgers-data3": "burgers-equivariant"} | {ks_problem(dt): f"{ks_problem(dt)}-best" for dt in KS_STEPS}

BLANK = dict.fromkeys(("parameters", "prediction_loss", "round_trip_loss", "centred_linearity_loss"), np.nan)


def _trained_columns(task: Task, name: str) -> dict[str, Any]:
    """The prediction loss is pooled over the test families. The other two are on validation data."""
    model, validation = task.read(f"model/{name}"), task.read(f"validation/{name}")

    return {
        "rank": int(model.attrs["rank"]),
        "parameters": sum(values.size for key, values in model.items() if str(key).startswith("weights.")),
        "prediction_loss": float(pooled(by_family(task.read(f"test/{name}")))),
        "round_trip_loss": float(pooled(validation.loss.sel(term="autoencoder"))),
        "centred_linearity_loss": float(pooled(validation.centred_loss.sel(term="linearity"))),
    }


def _dmd_columns(task: Task, problem: str) -> dict[str, Any]:
    """At full rank."""
    scores = task.read(f"dmd/{problem}")
    rank = int(scores["rank"].max())
    loss = float(pooled(by_family(scores.sel(rank=rank))))
    return {"rank": rank} | BLANK | {"parameters": rank**2, "prediction_loss": loss}


def _published_losses(published: dict[str, Any], problem: str) -> dict[int, float]:
    """By rank."""
    if problem.startswith("burgers"):
        figure = published["fig11"]
        return {rank: np.mean(sets[-1]) for rank, sets in zip(figure["rank"], figure["prediction_loss"], strict=True)}
    figure = published["fig18"]
    column = figure["dt"].index(float(problem.removeprefix("ks-dt")))
    return {rank: losses[column] for rank, losses in zip(figure["rank"], figure["prediction_loss"], strict=True)}


def _reencoded_loss(task: Task, problem: str, name: str) -> float:
    forecast = partial(read_model(task.path(f"model/{name}")).rollout.forecast, reencode_every=REENCODE_EVERY)
    return Trial(list(task.read(f"data/{problem}").u.values)).mean_error(forecast)


def _rows(task: Task, problem: str, ours: str) -> Iterator[dict[str, Any]]:
    published = task.settings["published"]

    for rank, loss in sorted(_published_losses(published, problem).items()):
        yield {"model": "published", "rank": rank} | BLANK | {"prediction_loss": loss}
        yield {"model": "reproduced"} | _trained_columns(task, f"{problem}-r{rank}")
    yield {"model": "beyond"} | _trained_columns(task, ours) | {"reencoded_loss": _reencoded_loss(task, problem, ours)}
    yield {"model": "DMD"} | _dmd_columns(task, problem)


def _accuracy_table(task: Task) -> xr.Dataset:
    rows = [
        {"problem": problem} | row | {"reencoded_loss": row.get("reencoded_loss", np.nan)}
        for problem, ours in BETTER_MODELS.items()
        for row in _rows(task, problem, ours)
    ]
    return table_of(rows, ["problem", "model", "rank"])


def _transforms_table(task: Task) -> xr.Dataset:
    rows = []
    for problem in DRIFTS:
        ours, dmd = _trained_columns(task, f"{problem}-equivariant"), _dmd_columns(task, problem)["prediction_loss"]
        rows.append({"problem": problem} | ours | {"dmd_prediction_loss": dmd, "gain": dmd / ours["prediction_loss"]})
    return table_of(rows, ["problem"])


def _best_losses(task: Task) -> xr.Dataset:
    rows = task.read("table").to_dataframe()
    best = rows.pivot_table("prediction_loss", "model", "problem", "min", sort=False)
    return xr.Dataset(
        {"prediction_loss": (("model", "problem"), best.to_numpy())}, {"model": list(best.index), "problem": list(best)}
    )


LOOKS: dict[str, dict[str, Any]] = {
    "DMD": {"label": "Linear DMD", "color": GREY, "marker": "v", "linestyle": "none"},
    "published": {"label": "Published, better rank", "color": BLACK, "marker": "o", **PUBLISHED},
    "reproduced": {"label": "Reproduced, better rank", "color": BLUE, "marker": "o", "linestyle": "none"},
    "beyond": {"label": "Equivariant (Burgers), lifted (KS)", "color": VERMILION, "marker": "D", "linestyle": "none"},
}


def _draw_best_losses(numbers: xr.Dataset) -> Figure:
    figure = Figure((HALF_WIDTH, 3.8))
    axes = figure.subplots()
    labels = [
        "Burgers" if "burgers" in name else name.replace("ks-dt", "KS\n$\\Delta t$ = ")
        for name in numbers.problem.values
    ]
    for model, look in LOOKS.items():
        axes.plot(labels, numbers.prediction_loss.sel(model=model), **look)
        show_range(axes, labels, numbers.sel(model=model), "prediction_loss", look["color"])
    axes.set(yscale="log", ylabel="Pooled test prediction loss", xmargin=0.1)
    axes.grid(axis="y", linewidth=0.3)
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def _measured(models: list[str]) -> dict[str, str]:
    """Each model with its scores, and its problem's test data and baseline."""
    inputs: dict[str, str] = {}
    for name in models:
        problem = MODELS[name].problem
        inputs |= {f"dmd/{problem}": f"scores/dmd/{problem}.nc", f"data/{problem}": data_path(problem, "test")}
        inputs |= {f"{split}/{name}": f"scores/{split}/{name}.nc" for split in ("validation", "test")}
        inputs[f"model/{name}"] = f"models/{name}.nc"
    return inputs


def results(config: Config, published: dict[str, Any]) -> list[Result]:
    compared = [*BETTER_MODELS.values(), *(f"{problem}-r{rank}" for problem in BETTER_MODELS for rank in PAPER_RANKS)]
    shown = {key: published["koopman"][key] for key in ("fig11", "fig18")}
    equivariant = {"model": "models/burgers-equivariant.nc"}
    return [
        Result(
            "beyond_cole_hopf",
            learned_transform,
            equivariant,
            draw_learned_transform,
            title="Cole-Hopf from data",
            caption="The equivariant model's filter, pointwise map and decay rates. One free factor gives the first "
            "mode the exact gain, and a lead in phase is drawn as a lag.",
        ),
        Result(
            "beyond_accuracy",
            _best_losses,
            {"table": "tables/beyond_accuracy.nc"},
            _draw_best_losses,
            title="Accuracy",
            caption="The pooled test prediction loss of purely linear forecasts. The paper's models have a latent "
            "state of 21 or 128 values, the equivariant one of 128, and the lifted ones of 1,024.",
        ),
        Result("beyond_accuracy", _accuracy_table, _measured(compared), settings={"published": shown}),
        Result(
            "beyond_transforms",
            _transforms_table,
            _measured([f"{problem}-equivariant" for problem in DRIFTS]),
            unjudged="gain",
        ),
    ]
