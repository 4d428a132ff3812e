"""A model's held-out error beside its baselines', in words."""

import xarray as xr

CLEAR_GAIN = 1.1
"""A network must have this many times less error than DMD to count as better."""


def verdict(model: xr.Dataset) -> str:
    by_horizon = model.held_out_error
    errors = by_horizon.mean("horizon").to_series().to_dict()
    lines = [
        f"Held-out error at rank {model.attrs['rank']}: relative mean square, over {model.sizes['horizon']} steps of "
        f"{by_horizon.attrs['forecasts']} {by_horizon.attrs['split']} forecast(s)",
        *(f"  {method:<12} {errors[method]:.3g}" for method in ("network", "DMD", "persistence") if method in errors),
    ]
    if model.attrs.get("kept") == "DMD":
        lines.append("The network is no better than DMD on the validation data, so the model is DMD.")
    elif "DMD" in errors and errors["DMD"] > CLEAR_GAIN * errors["network"]:
        lines.append(f"The network has {errors['DMD'] / max(errors['network'], 1e-30):.3g} times less error than DMD.")
    elif "DMD" in errors:
        lines.append("The network is no better than DMD on the test data, although it validated better.")
    if model.attrs.get("refitted"):
        lines.append("After these tests it was fitted again on every sample, so that it knows the latest ones.")
    if errors[model.attrs.get("kept", "network")] >= errors["persistence"]:
        lines.append("The model is no better than assuming that nothing changes. Do not rely on its forecasts.")
    return "\n".join(lines)
