"""The jobs that simulate the catalogue's data, train its models and score them."""

from functools import partial
from itertools import product

import numpy as np
import xarray as xr

from koopmake.data.scoring import Trial, persistence
from koopmake.koopman.settings import LINEAR, Network, Training
from koopmake.pipeline.job import Files, Job, Makers, Task, makers_of
from koopmake.pipeline.layers import ConfigLayer
from koopmake.storage.netcdf import Streamed, open_dataset
from koopmake.storage.repeats import random_stream
from koopmake.studies.config import Config, resolve_recipe
from koopmake.studies.paper.catalogue import HELD_OUT, KS_STEPS, MODELS, PAPER_RANKS, PROBLEMS, SPLITS
from koopmake.systems.equations import FAMILIES, POINTS, Simulation

ASSESSED = 90

VALIDATION_TRAJECTORIES = 300
LIFTED_VALIDATION = 300
"""Trajectories. Every term needs each snapshot encoded, which is dear where the latent state is the larger."""


def _simulate(task: Task) -> Streamed:
    """Its name keys its random stream, so every set is independent of the others."""
    from koopmake.systems.simulation import simulate

    return simulate(Simulation(**task.settings), random_stream(task.seed, task.name))


def _train(task: Task) -> xr.Dataset:
    """From scratch, or from the previous link of its homotopy chain."""
    import jax

    from koopmake.koopman.autoencoder import Autoencoder
    from koopmake.koopman.frame import Frame
    from koopmake.koopman.rollout import Rollout
    from koopmake.koopman.smoothing import Statistics
    from koopmake.koopman.training.schedule import inherited, starting_models
    from koopmake.koopman.training.supervision import ProgressLines, begun_or_resumed, train_supervised
    from koopmake.koopman.training.trainer import Trainer
    from koopmake.koopman.windows import Windows

    network, settings = Network(**task.settings["network"]), Training(**task.settings["training"])
    with open_dataset(task.path("train")) as data:
        train, dt, x = Windows.of_trajectories(data.u), float(data.time[1]), data.x.values
    with open_dataset(task.path("validation")) as data:
        validation = Windows.of_trajectories(data.u[: settings.validation_trajectories])
        assessed = Trial(list(data.u[:ASSESSED].values))

    if "previous" in task.inputs:
        previous = task.read("previous")
        start, settings = inherited(Autoencoder.from_dataset(previous), previous.learning_rate.item(), settings)
        models = [start]
    else:
        random = random_stream(task.seed, task.name, "weights")
        models = starting_models(network, task.settings["rank"], settings, train, random)

    trainer = Trainer(task.name, task.seed, settings, train, validation)
    state = begun_or_resumed(trainer, models, task.checkpoint)
    model, history = train_supervised(trainer, state, task.checkpoint, ProgressLines(task.name))
    rollout = Rollout(jax.device_put(model), Frame())
    assessment = assessed.assess({"network": rollout.forecast, "persistence": persistence}, "validation")
    statistics = Statistics.of(rollout, list(assessed.windows))
    trained = model.to_dataset(network, dt).assign(history).assign(assessment).assign_coords(x=x)
    return trained.assign(statistics.to_dataset()).assign(learning_rate=state.leading_rate)


def _score(task: Task) -> xr.Dataset:
    from koopmake.koopman.autoencoder import Autoencoder
    from koopmake.koopman.losses import score

    with open_dataset(task.path("data")) as data:
        model, every_term = Autoencoder.from_dataset(task.read("model")), task.settings["every_term"]
        scored = data.isel(trajectory=slice(LIFTED_VALIDATION if every_term and model.rank > model.size else None))
        return score(model, scored, every_term=every_term)


def _score_dmd(task: Task) -> xr.Dataset:
    """The linear baseline at each rank, on the test set."""
    from koopmake.koopman.autoencoder import Autoencoder
    from koopmake.koopman.dmd import MOST_PAIRS
    from koopmake.koopman.frame import Frame
    from koopmake.koopman.losses import score
    from koopmake.koopman.rollout import Rollout, stabilised
    from koopmake.koopman.windows import Windows

    with open_dataset(task.path("train")) as data:
        train = Windows.of_trajectories(data.u[: MOST_PAIRS // (data.sizes["time"] - 1)])
    with open_dataset(task.path("validation")) as data:
        validation = Trial(list(data.u[:VALIDATION_TRAJECTORIES].values))
    scores = []
    with open_dataset(task.path("test")) as test:
        for rank in task.settings["ranks"]:
            blank = Autoencoder.create(LINEAR, test.sizes["x"], rank, np.random.default_rng(0))

            fitted = blank.linear_start(train, tuple(task.settings["symmetries"]))
            model = stabilised(Rollout(fitted, Frame()), validation).weights

            scores.append(score(model, test).expand_dims(rank=[rank]))
    return xr.concat(scores, "rank")


def _gather(task: Task) -> xr.Dataset:
    return task.read("scores")


def data_path(problem: str, split: str) -> str:
    return f"data/{PROBLEMS[problem].held_out if split in HELD_OUT else problem}-{split}.nc"


def _data_job(config: Config, problem: str, split: str) -> Job:
    details, sizes = PROBLEMS[problem], getattr(config, PROBLEMS[problem].section).data
    simulation = Simulation(
        equation=details.equation,
        dt=details.dt,
        snapshots=details.snapshots,
        solver_step=sizes.solver_step,
        families=FAMILIES if split in HELD_OUT else details.families,
        trajectories=getattr(sizes, split),
    )
    size = 4 * simulation.trajectories * simulation.snapshots * POINTS
    return Job(data_path(problem, split), _simulate, {}, simulation.stated(), config.seeds.data, output_bytes=size)


def _model_job(config: Config, layers: list[ConfigLayer], name: str) -> Job:
    model = MODELS[name]
    inputs = {split: data_path(model.problem, split) for split in ("train", "validation")}
    inputs |= {"previous": f"models/{model.previous}.nc"} if model.previous else {}
    settings = resolve_recipe(layers, name).stated() | {"rank": model.rank}
    return Job(
        f"models/{name}.nc",
        _train,
        inputs,
        settings,
        config.seeds.training,
        is_stored=True,
        is_repeated=True,
        is_training=True,
    )


def _score_job(name: str, split: str) -> Job:
    inputs = {"model": f"models/{name}.nc", "data": data_path(MODELS[name].problem, split)}
    return Job(f"scores/{split}/{name}.nc", _score, inputs, {"every_term": split == "validation"})


def _dmd_job(problem: str) -> Job:
    inputs = {split: data_path(problem, split) for split in ("train", "validation", "test")}
    # The baseline gets every symmetry of its equation, whatever the networks get.
    settings = {"ranks": list(PAPER_RANKS), "symmetries": list(PROBLEMS[problem].symmetries)}
    return Job(f"scores/dmd/{problem}.nc", _score_dmd, inputs, settings)


def koopman_makers(config: Config, layers: list[ConfigLayer]) -> Makers:
    sweeps = {
        "homotopy_chain": Files("scores/test/ks-dt{dt:g}-r{rank}.nc", rank=PAPER_RANKS, dt=KS_STEPS),
        "rank_sweep": Files("scores/validation/burgers-data3-r{rank}.nc", rank=sorted(set(config.sweep_ranks))),
    }
    makers = makers_of(
        [
            *(_data_job(config, problem, split) for problem, split in product(PROBLEMS, SPLITS)),
            *map(_dmd_job, PROBLEMS),
            *(Job(f"scores/{name}.nc", _gather, {"scores": scores}) for name, scores in sweeps.items()),
        ]
    )
    for name in MODELS:
        makers[f"models/{name}.nc"] = partial(_model_job, config, layers, name)
        makers |= {f"scores/{split}/{name}.nc": partial(_score_job, name, split) for split in SPLITS[1:]}
    return makers


def by_family(score: xr.Dataset) -> xr.DataArray:
    return score.loss.sel(term="prediction", drop=True)


def pooled(family_losses: xr.DataArray) -> xr.DataArray:
    return family_losses.mean("family", skipna=False)


def total(loss: xr.DataArray) -> xr.DataArray:
    return pooled(loss).sum("term", skipna=False)
