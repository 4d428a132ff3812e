"""The losses as they are reported: on every snapshot."""

from collections.abc import Callable
from functools import partial

import jax
import numpy as np
from jaxtyping import Array

from koopmake.koopman.autoencoder import Autoencoder
from koopmake.koopman.compiling import precise_jit
from koopmake.koopman.losses import Centres, loss_terms
from koopmake.koopman.settings import TERMS
from koopmake.koopman.windows import Windows


def _per_window(measure: Callable[[np.ndarray], dict[str, Array]], data: Windows) -> dict[str, np.ndarray]:
    # A CPU is fastest while a block's activations stay in its cache; a GPU needs large blocks to be busy.
    block = min(len(data), 4 if jax.default_backend() == "cpu" else 256)
    blocks = np.resize(np.arange(len(data), dtype=np.int32), (-(-len(data) // block), block))
    results = jax.device_get([measure(windows) for windows in blocks])
    return {name: np.concatenate([result[name] for result in results], dtype=float)[: len(data)] for name in results[0]}


@partial(precise_jit, static_argnames="terms")
def _losses(
    model: Autoencoder, data: Windows, centres: Centres | None, windows: Array, *, terms: tuple[str, ...]
) -> dict[str, Array]:
    times = data.every_time(len(windows))
    return loss_terms(model, data.states(windows, times), times, data.horizon, terms, centres=centres)


@precise_jit
def _mean_transformed(model: Autoencoder, data: Windows, windows: Array) -> dict[str, Array]:
    return {"mean": model.encode_outer(data.states(windows, data.every_time(len(windows)))).mean(axis=1)}


def evaluate(
    model: Autoencoder, data: Windows, terms: tuple[str, ...] = TERMS, *, centred: bool = False
) -> dict[str, np.ndarray]:
    """Each of `terms` for each window. `centred` removes the latent mean from the denominators."""
    model = jax.device_put(model)
    centres = None
    if centred:
        mean = _per_window(partial(_mean_transformed, model, data), data)["mean"].mean(axis=0)
        centre = jax.device_put(mean.astype(np.float32))
        centres = centre, model.encode_inner(centre)
    return _per_window(partial(_losses, model, data, centres, terms=terms), data)
