"""The paper's five relative losses (its equations 2.15 to 2.19) and its regulariser."""

import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int

from koopmake.koopman.autoencoder import Autoencoder

TERMS = ("autoencoder", "outer_autoencoder", "inner_autoencoder", "prediction", "linearity")
FLOOR = 1e-5
"""Added to each denominator, as in the authors' code, so that a state decayed to nothing cannot dominate."""

Centres = tuple[Float[Array, " x"], Float[Array, " rank"]]
"""The means of the outer encoder's output and of the latent state."""


def relative_error(estimate: Array, target: Array, centre: Array | None = None) -> Array:
    size = target if centre is None else target - jnp.broadcast_to(centre, target.shape)
    return jnp.mean((estimate - target) ** 2, axis=-1) / (jnp.mean(size**2, axis=-1) + FLOOR)


def loss_terms(
    model: Autoencoder,
    states: Float[Array, "batch 1+time x"],
    times: Int[Array, "batch time"],
    horizon: int,
    *,
    reconstructed: int | None = None,
    centres: Centres | None = None,
) -> dict[str, Array]:
    """Each term for each trajectory, from its first state and its states at `times` in 1..horizon.

    With every time these are the paper's losses; with times that are uniform on average, unbiased estimates.
    Only the first `reconstructed` trajectories get the two terms that need a decoding of their own.
    `centres` takes the mean out of the latent terms' denominators, where an offset would shrink them.
    """
    transformed_centre, latent_centre = centres or (None, None)
    transformed = model.encode_outer(states)
    latent = model.encode_inner(transformed)
    projected = model.decode_inner(latent)
    advanced = model.advance(latent[:, 0], times, horizon)

    def over_snapshots(errors: Array) -> Array:
        return (errors[:, 0] + horizon * errors[:, 1:].mean(axis=1)) / (horizon + 1)

    some = slice(reconstructed)
    round_trip, outer_round_trip = model.decode_outer(jnp.stack([projected[some], transformed[some]]))
    terms = (
        over_snapshots(relative_error(round_trip, states[some])),
        over_snapshots(relative_error(outer_round_trip, states[some])),
        over_snapshots(relative_error(projected, transformed, transformed_centre)),
        relative_error(model.decode(advanced), states[:, 1:]).mean(axis=1),
        relative_error(advanced, latent[:, 1:], latent_centre).mean(axis=1),
    )
    return dict(zip(TERMS, terms, strict=True))


def regulariser(model: Autoencoder) -> Float[Array, ""]:
    """The sum of the Frobenius norms. The plain norm has no gradient at the zero layers of the linear start."""
    return jnp.stack([optax.safe_norm(weight.ravel(), 0.0) for weight in model.regularised_weights()]).sum()
