"""Valid prediction time."""

import xarray as xr


def valid_time(nrmse: xr.DataArray, threshold: float) -> xr.DataArray:
    """The last `lead` up to which the error has stayed below `threshold`."""
    return nrmse.lead.where((nrmse < threshold).cumprod("lead") == 1, 0.0).max("lead")


def is_cut_off(nrmse: xr.DataArray, threshold: float) -> xr.DataArray:
    """Whether a forecast outlasted its window, so that its valid time is only a lower bound."""
    return (nrmse < threshold).all("lead")
