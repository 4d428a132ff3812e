"""The paper's five relative losses (its equations 2.15 to 2.19) and its regulariser."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int

from koopmake.koopman.autoencoder import Autoencoder, advance
from koopmake.koopman.settings import TERMS

FLOOR = 1e-5
"""Added to each denominator, as in the authors' code, so that a state decayed to nothing cannot dominate."""

Centres = tuple[Float[Array, " x"], Float[Array, " rank"]]
"""The means of the outer encoder's output and of the latent state."""


def relative_error(estimate: Any, target: Any, centre: Array | None = None) -> Any:
    """Over the last axis, of JAX or NumPy arrays."""
    size = target if centre is None else target - jnp.broadcast_to(centre, target.shape)
    return ((estimate - target) ** 2).mean(axis=-1) / ((size**2).mean(axis=-1) + FLOOR)


class Counts(NamedTuple):
    """On how many leading trajectories of a batch the terms other than prediction are estimated. None means all."""

    encoded: int | None = None
    """Those whose later states are encoded, which every other term needs."""
    reconstructed: int | None = None
    outer: int | None = None


EVERY_TRAJECTORY = Counts()


def _together(function: Callable[[Array], Array], parts: list[Array]) -> list[Array]:
    """`function` of each part, in one call: one large matrix product is faster than several small ones."""
    rows = [part.reshape(-1, part.shape[-1]) for part in parts]
    results = jnp.split(function(jnp.concatenate(rows)), np.cumsum([len(part) for part in rows[:-1]]))
    return [result.reshape(part.shape) for result, part in zip(results, parts, strict=True)]


def loss_terms(
    model: Autoencoder,
    states: Float[Array, "batch 1+time x"],
    times: Int[Array, "batch time"],
    horizon: int,
    terms: tuple[str, ...] = TERMS,
    *,
    counts: Counts = EVERY_TRAJECTORY,
    centres: Centres | None = None,
    power: float = 1.0,
) -> dict[str, Array]:
    """Each of `terms` for each trajectory, from its first state and its states at `times` in 1..horizon.

    With every time these are the paper's losses; with times that are uniform on average, unbiased estimates.
    `centres` takes the mean out of the latent terms' denominators, where an offset would shrink them.
    """
    transformed_centre, latent_centre = centres or (None, None)
    encoded = 0 if terms == ("prediction",) else counts.encoded or len(states)
    transformed, other_starts = _together(model.encode_outer, [states[:encoded], states[encoded:, 0]])
    latent = model.encode_inner(transformed)
    projected = model.decode_inner(latent)
    starts = jnp.concatenate([latent[:, 0], model.encode_inner(other_starts)])
    advanced = advance(model.dynamics, starts, times, horizon)
    to_decode = {
        "autoencoder": projected[: counts.reconstructed],
        "outer_autoencoder": transformed[: counts.outer],
        "prediction": model.decode_inner(advanced),
    }
    wanted = [term for term in to_decode if term in terms]
    decoded = _together(model.decode_outer, [to_decode[term] for term in wanted]) if wanted else []
    estimates = dict(zip(wanted, decoded, strict=True)) | {
        "inner_autoencoder": projected,
        "linearity": advanced[:encoded],
    }
    targets = {
        "autoencoder": (states, None),
        "outer_autoencoder": (states, None),
        "inner_autoencoder": (transformed, transformed_centre),
        "prediction": (states[:, 1:], None),
        "linearity": (latent[:, 1:], latent_centre),
    }

    def per_trajectory(term: str) -> Array:
        estimate, (target, centre) = estimates[term], targets[term]
        errors = relative_error(estimate, target[: len(estimate)], centre)
        errors = errors if power == 1 else (errors + 1e-10) ** power  # a root has no gradient at zero
        if term in ("prediction", "linearity"):
            return errors.mean(axis=1)
        return (errors[:, 0] + horizon * errors[:, 1:].mean(axis=1)) / (horizon + 1)

    return {term: per_trajectory(term) for term in terms}


def regulariser(model: Autoencoder) -> Float[Array, ""]:
    """The sum of the Frobenius norms. The plain norm has no gradient at the zero layers of the linear start."""
    return jnp.array([optax.safe_norm(weight.ravel(), 0.0) for weight in model.regularised_weights()]).sum()
