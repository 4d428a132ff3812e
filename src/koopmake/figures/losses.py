"""Summaries of a score file's `loss(family, term)`. Families have equal shares of a data set."""

import xarray as xr


def by_family(score: xr.Dataset) -> xr.DataArray:
    return score.loss.sel(term="prediction", drop=True)


def pooled(family_losses: xr.DataArray) -> xr.DataArray:
    return family_losses.mean("family", skipna=False)


def total(loss: xr.DataArray) -> xr.DataArray:
    return pooled(loss).sum("term", skipna=False)
