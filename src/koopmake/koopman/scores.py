"""A model's losses on a data set, by family of initial conditions."""

import xarray as xr

from koopmake.koopman.autoencoder import Autoencoder
from koopmake.koopman.evaluation import evaluate
from koopmake.koopman.settings import TERMS
from koopmake.koopman.windows import Windows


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
