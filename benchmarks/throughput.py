"""The share of this machine's matrix-product throughput that a training step reaches."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import jax
import numpy as np

from koopmake.koopman.training.descent import draw_batches, sampled_terms
from koopmake.koopman.training.schedule import starting_models
from koopmake.koopman.training.trainer import Trainer
from koopmake.koopman.windows import Windows
from measuring import timed, trajectories, warm_seconds
from protocol import recipe_of

SIDE, STEPS = 1024, 300


def _row(name: str, data: Windows, peak: float) -> dict[str, Any]:
    recipe, random = recipe_of(name), np.random.default_rng(0)
    settings = recipe.training.model_copy(update={"steps": STEPS, "validate_every": STEPS})
    models = starting_models(recipe.network, 21, settings, data, random)
    batch = jax.tree.map(lambda choices: choices[0], draw_batches(settings, data, 1, random))
    gradient = jax.jit(jax.grad(lambda model, data, batch: sampled_terms(model, data, batch, settings).sum()))
    operations = gradient.lower(models[0], data, batch).cost_analysis()["flops"]
    trainer = Trainer(name, 0, settings, data, Windows(data.snapshots, data.firsts[:4], data.horizon))
    trainer.run(trainer.begin(models))
    seconds = timed(partial(trainer.run, trainer.begin(models)))[1] / STEPS
    return {
        "model": name,
        "ms / step": 1e3 * seconds,
        "peak GFLOPS": peak / 1e9,
        "gradient's share of peak": operations / seconds / peak,
    }


def rows() -> Iterator[dict[str, Any]]:
    square = np.ones((SIDE, SIDE), np.float32)
    peak = 2 * SIDE**3 / warm_seconds(lambda: square @ square, 10)
    data = Windows.of_trajectories(trajectories("ks-dt0.125-train")[:1000])
    for name in ("ks-dt0.125-r21", "burgers-data3-r21", "ks-dt0.125-best"):
        yield _row(name, data, peak)
