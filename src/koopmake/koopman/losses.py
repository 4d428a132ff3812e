"""The paper's five relative losses (its equations 2.15 to 2.19), as training estimates them and as reported."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import xarray as xr
from jaxtyping import Array, Float, Int

from koopmake.data.scoring import relative_error
from koopmake.koopman.autoencoder import Autoencoder, at_each, precise_jit
from koopmake.koopman.settings import TERMS
from koopmake.koopman.windows import NO_INPUTS, Inputs, Windows

Centres = tuple[Float[Array, " outer"], Float[Array, " rank"]]
"""The means of the outer encoder's output and of the latent state."""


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
    return [result.reshape(*part.shape[:-1], result.shape[-1]) for result, part in zip(results, parts, strict=True)]


def loss_terms(
    model: Autoencoder,
    states: Float[Array, "batch snapshot x"],
    times: Int[Array, "batch time"],
    horizon: int,
    terms: tuple[str, ...] = TERMS,
    *,
    counts: Counts = EVERY_TRAJECTORY,
    centres: Centres | Literal["own"] | None = None,
    power: float = 1.0,
    inputs: Inputs = NO_INPUTS,
) -> dict[str, Array]:
    """Each of `terms` for each trajectory, from its first state and its states at `times` in 1..horizon.

    With every time these are the paper's losses; with times that are uniform on average, unbiased estimates.
    `centres` takes the mean out of the latent terms' denominators, where an offset would shrink them. "own" is the
    mean of these states.
    """
    if inputs.features is not None:

        def some_terms(count: int | None, wanted: tuple[str, ...]) -> dict[str, Array]:
            def of_plain(plain: Autoencoder, states: Array, times: Array, controls: Any) -> dict[str, Array]:
                return loss_terms(
                    plain, states, times, horizon, wanted, centres=centres, power=power, inputs=Inputs(controls)
                )

            return at_each(
                of_plain,
                model,
                *jax.tree.map(lambda rows: rows[:count], (inputs.features, states, times, inputs.controls)),
            )

        others = tuple(term for term in terms if term != "prediction")
        found = some_terms(None, ("prediction",)) | (some_terms(counts.encoded, others) if others else {})
        return {term: found[term] for term in terms}
    encoded = 0 if terms == ("prediction",) else counts.encoded or len(states)
    coordinates = model.coordinates
    transformed, other_starts = _together(coordinates.encode_outer, [states[:encoded], states[encoded:, 0]])
    latent = coordinates.encode_inner(transformed)
    projected = coordinates.decode_inner(latent)
    own_centres = None, coordinates.latent_centre(latent) if centres == "own" and encoded else None
    transformed_centre, latent_centre = centres if isinstance(centres, tuple) else own_centres
    starts = jnp.concatenate([latent[:, 0], coordinates.encode_inner(other_starts)])
    advanced = model.advance(starts, times, horizon, inputs.controls)
    to_decode = {
        "autoencoder": projected[: counts.reconstructed],
        "outer_autoencoder": transformed[: counts.outer],
        "prediction": coordinates.decode_inner(advanced),
    }
    wanted = [term for term in to_decode if term in terms]
    decoded = _together(coordinates.decode_outer, [to_decode[term] for term in wanted]) if wanted else []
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
        target = target[: len(estimate)]
        errors = relative_error(estimate, target, None if centre is None else target - centre[None, None])
        errors = errors if power == 1 else (errors + 1e-10) ** power  # a root has no gradient at zero
        if term in ("prediction", "linearity"):
            return errors.mean(axis=1)
        return (errors[:, 0] + horizon * errors[:, 1:].mean(axis=1)) / (horizon + 1)

    return {term: per_trajectory(term) for term in terms}


def regulariser(model: Autoencoder) -> Float[Array, ""]:
    """The sum of the Frobenius norms of every weight matrix but K."""
    matrices = [leaf for leaf in jax.tree.leaves(model.coordinates) if leaf.ndim == 2]
    # The plain norm has no gradient at the zero layers of the linear start.
    return jnp.array([optax.safe_norm(matrix.ravel(), 0.0) for matrix in matrices]).sum()


def _per_window(measure: Callable[[np.ndarray], dict[str, Array]], data: Windows) -> dict[str, np.ndarray]:
    # A CPU is fastest while a block's activations stay in its cache; a GPU needs large blocks to be busy.
    block = min(len(data), 4 if jax.default_backend() == "cpu" else 256)
    block = max(1, block // -(-data.snapshots.shape[1] // 512))
    blocks = np.resize(np.arange(len(data), dtype=np.int32), (-(-len(data) // block), block))
    results = jax.device_get([measure(windows) for windows in blocks])
    return {name: np.concatenate([result[name] for result in results], dtype=float)[: len(data)] for name in results[0]}


@partial(precise_jit, static_argnames="terms")
def _losses(
    model: Autoencoder, data: Windows, centres: Centres | None, windows: Array, *, terms: tuple[str, ...]
) -> dict[str, Array]:
    times = data.every_time(len(windows))
    states, inputs = data.states(windows, times), data.inputs(windows)
    return loss_terms(model, states, times, data.horizon, terms, centres=centres, inputs=inputs)


@precise_jit
def _mean_transformed(model: Autoencoder, data: Windows, windows: Array) -> dict[str, Array]:
    states, features = data.states(windows, data.every_time(len(windows))), data.inputs(windows).features
    return {
        "mean": at_each(lambda plain, rows: plain.coordinates.encode_outer(rows), model, features, states).mean(axis=1)
    }


def evaluate(
    model: Autoencoder, data: Windows, terms: tuple[str, ...] = TERMS, *, centred: bool = False
) -> dict[str, np.ndarray]:
    """Each of `terms` for each window. `centred` removes the latent mean from the denominators."""
    model = jax.device_put(model)
    centres = None
    if centred:
        mean = _per_window(partial(_mean_transformed, model, data), data)["mean"].mean(axis=0)
        centre = jax.device_put(mean.astype(np.float32))
        centres = centre, model.coordinates.encode_inner(centre)
    return _per_window(partial(_losses, model, data, centres, terms=terms), data)


def score(model: Autoencoder, data: xr.Dataset, *, every_term: bool = False) -> xr.Dataset:
    """`loss(family, term)`. Prediction alone costs a quarter of every term, which also adds `centred_loss`."""
    windows = Windows.of_trajectories(data.u)
    losses = evaluate(model, windows, TERMS if every_term else ("prediction",))
    variables = {"loss": losses}
    if every_term:
        variables["centred_loss"] = losses | evaluate(model, windows, ("inner_autoencoder", "linearity"), centred=True)
    terms = [term for term in TERMS if term in losses]
    per_trajectory = xr.Dataset(
        {name: (("term", "trajectory"), [values[term] for term in terms]) for name, values in variables.items()},
        coords={"term": terms, "family": ("trajectory", data.family.values)},
    )
    # A forecast that overflowed must show in the mean, not be skipped.
    means = per_trajectory.groupby("family").mean(skipna=False)
    return means.sel(family=list(dict.fromkeys(data.family.values))).transpose("family", "term")
