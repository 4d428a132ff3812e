"""The compiled inner loop: many optimiser steps, for one candidate model or several.

Every random choice of a step is drawn ahead, on the host, which keeps compilation short.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from koopmake.koopman.autoencoder import Autoencoder, precise_jit
from koopmake.koopman.losses import Counts, loss_terms, regulariser
from koopmake.koopman.settings import TERMS, Training
from koopmake.koopman.training.soap import scale_by_soap
from koopmake.koopman.windows import Windows

TRIALS_AT_ONCE = 4
"""On a GPU. Beside the data, four of the paper's KS trials fit the part of a 12 GB card that JAX takes."""


class Batches(NamedTuple):
    """Each field has the axes (step, batch, ...), or (batch, ...) for one step. None turns a choice off."""

    windows: np.ndarray
    starts: np.ndarray | None
    times: np.ndarray | None
    shifts: np.ndarray | None
    signs: np.ndarray | None


def stratified_times(
    random: np.random.Generator, shape: tuple[int, ...], count: int, horizon: int | np.ndarray
) -> np.ndarray:
    """One time from each of `count` equal parts of 1..horizon, so a mean over them is unbiased."""
    fractions = (np.arange(count) + random.random((*shape, count))) / count
    return 1 + np.minimum(fractions * horizon, horizon - 1).astype(np.int32)


def draw_batches(settings: Training, data: Windows, steps: int, random: np.random.Generator) -> Batches:
    shape = steps, settings.batch_size
    passes = -(-steps * settings.batch_size // len(data))
    order = np.concatenate([random.permutation(len(data)) for _ in range(passes)])
    sampled = settings.sampled_times
    starts, times = None, None
    if sampled and sampled < data.horizon:
        if latest := min(settings.latest_start, data.horizon - 1):
            # Half of the forecasts keep their own start, which is where all tested forecasts begin.
            starts = (random.integers(latest + 1, size=shape) * random.integers(2, size=shape)).astype(np.int32)
        times = stratified_times(random, shape, sampled, data.horizon - (0 if starts is None else starts[..., None]))
    return Batches(
        np.resize(order, shape).astype(np.int32),
        starts,
        times,
        random.integers(data.snapshots.shape[1], size=shape, dtype=np.int32)
        if "shift" in settings.symmetries
        else None,
        random.choice(np.array([-1, 1], np.int32), shape) if "reflect" in settings.symmetries else None,
    )


def gather(data: Windows, batch: Batches) -> tuple[Float[Array, "batch snapshot x"], Array]:
    """One step's states, shifted and reflected as u(x) -> -u(-x), and their times."""
    times = data.every_time(len(batch.windows)) if batch.times is None else jnp.asarray(batch.times)
    states = data.states(jnp.asarray(batch.windows), times, batch.starts)
    if batch.shifts is None and batch.signs is None:
        return states, times
    size = states.shape[-1]
    shifts = 0 if batch.shifts is None else batch.shifts[:, None, None]
    signs = 1 if batch.signs is None else batch.signs[:, None, None]
    points = (signs * jnp.arange(size)[None, None] + shifts) % size
    return jnp.asarray(signs, states.dtype) * jnp.take_along_axis(states, points, -1, mode="clip"), times


class Candidates(NamedTuple):
    """Every leaf has a leading axis with one entry per candidate."""

    model: Autoencoder
    optimiser: Any
    rate: Array


class Round(NamedTuple):
    """The steps between two validations."""

    batches: Batches
    rate_shares: Float[Array, " step"]
    active_terms: Float[Array, " term"]
    steps_before: int


def make_optimiser(settings: Training) -> optax.GradientTransformationExtraArgs:
    # Scaling K's gradient on the way in and its step on the way out learns A in K = K0 + scale A.
    # K's powers magnify any change, so it needs smaller steps than the other weights.
    scale_dynamics = optax.stateless(lambda updates, _: updates.scaled_steps(settings.dynamics_scale))
    return optax.chain(
        scale_dynamics,
        optax.clip_by_global_norm(settings.gradient_clip) if settings.gradient_clip else optax.identity(),
        scale_by_soap() if settings.optimiser == "soap" else optax.scale_by_adam(),
        scale_dynamics,
    )


def sampled_terms(model: Autoencoder, data: Windows, batch: Batches, settings: Training) -> Float[Array, " term"]:
    """An estimate of the five weighted losses. A term of no weight is not computed."""
    states, times = gather(data, batch)
    reconstructed = math.ceil(settings.reconstructed_share * len(states))
    encoded = max(reconstructed, math.ceil(settings.encoded_share * len(states)))
    counts = Counts(encoded, reconstructed, math.ceil(settings.outer_share * reconstructed))
    weights = {term: weight for term, weight in settings.term_weights if weight}
    terms = loss_terms(
        model,
        states,
        times,
        data.horizon,
        tuple(weights),
        counts=counts,
        centres="own" if settings.centred else None,
        power=settings.error_power,
        inputs=data.inputs(jnp.asarray(batch.windows), batch.starts),
    )
    return jnp.stack([weights[term] * terms[term].mean() if term in terms else 0 for term in TERMS])


@partial(precise_jit, static_argnames="settings", donate_argnames="candidates")
def descend(
    candidates: Candidates, data: Windows, plan: Round, first: int, stop: int, *, settings: Training
) -> tuple[Candidates, Float[Array, "candidate term"]]:
    """Take steps first..stop-1 of `plan`. Also gives the last step's terms, or the first non-finite ones."""
    optimiser = make_optimiser(settings)

    def objective(model: Autoencoder, batch: Batches) -> tuple[Array, Array]:
        terms = sampled_terms(model, data, batch, settings)
        penalty = settings.regularisation and settings.regularisation * regulariser(model)
        return terms @ plan.active_terms + penalty, terms

    def take_step(step: Array, carried: tuple[Candidates, Array]) -> tuple[Candidates, Array]:
        (model, state, rate), earlier_terms = carried
        batch = jax.tree.map(lambda choices: choices[step], plan.batches)
        gradient, terms = jax.grad(objective, has_aux=True)(model, batch)
        updates, state = optimiser.update(gradient, state, step=plan.steps_before + step)
        model = optax.tree.add_scale(model, -rate * plan.rate_shares[step], updates)
        return Candidates(model, state, rate), jnp.where(jnp.isfinite(earlier_terms).all(), terms, earlier_terms)

    def take_steps(candidate: Candidates) -> tuple[Candidates, Array]:
        return jax.lax.fori_loop(first, stop, take_step, (candidate, jnp.zeros(len(TERMS), jnp.float32)))

    # On a CPU, running candidates together gains nothing and multiplies the memory.
    return jax.lax.map(take_steps, candidates, batch_size=None if jax.default_backend() == "cpu" else TRIALS_AT_ONCE)
