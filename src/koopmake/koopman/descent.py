"""The compiled inner loop: many optimiser steps, for one candidate model or several."""

import math
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float

from koopmake.koopman.autoencoder import Autoencoder
from koopmake.koopman.batches import Batches, gather
from koopmake.koopman.compiling import precise_jit
from koopmake.koopman.losses import Counts, loss_terms, regulariser
from koopmake.koopman.settings import TERMS, Training
from koopmake.koopman.soap import scale_by_soap
from koopmake.koopman.windows import Windows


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
    scale_dynamics = optax.stateless(
        lambda updates, _: updates.with_dynamics(optax.tree.scale(settings.dynamics_scale, updates.dynamics))
    )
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
    terms = loss_terms(model, states, times, data.horizon, tuple(weights), counts=counts, power=settings.error_power)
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

    # A GPU has room to run all candidates at once. On a CPU that gains nothing and multiplies the memory.
    if jax.default_backend() == "cpu":
        return jax.lax.map(take_steps, candidates)
    return jax.vmap(take_steps)(candidates)
