"""Whether the network or the linear model is kept, and what the held-out errors say of it, in words."""

import numpy as np
import pandas as pd
import xarray as xr

from koopmake.settings import inert

CLEAR_GAIN = 1.1
STRETCHES = 6
LARGEST_LINEARITY_LOSS = 0.05


def is_clearly_better(errors: np.ndarray, rival_errors: np.ndarray, *, is_expected: bool = False) -> bool:
    """Of (window, lead). Neighbours share their luck, so the gain must hold across stretches of the windows, or of
    the leads where the windows are few, unless other evidence led us to expect it.
    """
    with np.errstate(all="ignore"):
        both = np.array([errors, rival_errors]).mean(axis=2 if len(errors) >= min(STRETCHES, errors.shape[1]) else 1).T
        stretches = np.array([part.mean(axis=0) for part in np.array_split(both, min(STRETCHES, len(both)))])
        gains = np.log(stretches[:, 1] / stretches[:, 0])
        is_steady = len(gains) == 1 or not gains.mean() < 2 * gains.std(ddof=1) / np.sqrt(len(gains))
        return bool(CLEAR_GAIN * errors.mean() < rival_errors.mean() and (is_steady or is_expected))


def _table(errors: pd.DataFrame, kept: str) -> list[str]:
    lines = [f"  {'':<12}" + "".join(f"{split:>12}" for split in errors)]
    for method, row in errors.iterrows():
        cells = "".join(f"{'' if np.isnan(error) else format(error, '.3g'):>12}" for error in row)
        lines.append(f"  {method:<12}{cells}" + "   <- the model" * (method == kept))
    return lines


@inert
def verdict(model: xr.Dataset) -> str:
    held_out, kept = model.held_out_error, model.attrs.get("kept", "network")
    errors = pd.DataFrame({"validation": model.validation_error.to_series()} if "validation_error" in model else {})
    tested = errors[held_out.split] = held_out.mean("horizon", skipna=False).to_series()
    measure = "over each quantity's variance" if "mean" in tested else "over each state's own mean square"
    lines = [
        f"Errors at rank {model.attrs['rank']}: the mean square {measure}, over {model.sizes['horizon']} steps of "
        f"{held_out.attrs['forecasts']} {held_out.split} forecast(s)",
        *_table(errors.loc[[each for each in ("network", "DMD", "mean", "persistence") if each in tested]], kept),
    ]
    if "network" not in tested:
        lines.append("The model is DMD. No network was trained, as none was asked for or could gain on it.")
    elif kept == "DMD":
        is_level = errors.validation["network"] >= errors.validation["DMD"]
        gain = "no better than DMD" if is_level else "not clearly and steadily better than DMD"
        lines.append(f"The network is {gain} on the validation data, so the model is DMD.")
    elif "DMD" in tested and tested["DMD"] > CLEAR_GAIN * tested["network"]:
        lines.append(f"The network has {tested['DMD'] / max(tested['network'], 1e-30):.3g} times less error than DMD.")
    elif "DMD" in tested:
        lines.append("The network is not clearly better than DMD on the test data, although it validated better.")
    if (linearity := model.attrs.get("centred_linearity_loss")) is not None:
        lines.append(
            f"Its round trip loses {model.attrs['round_trip_loss']:.2g}, and its latent forecast misses by "
            f"{linearity:.2g} of the latent variance."
        )
        lines += ["So it may forecast well, but it does not linearise."] * int(linearity > LARGEST_LINEARITY_LOSS)
    lines += filter(None, [model.attrs.get("remarks")])
    if model.attrs.get("refitted"):
        lines.append("After these tests it was fitted again on every sample, so that it knows the latest ones.")
    # Skill at short leads is skill, even where the mean over a long horizon hides it.
    for rival, words in {"mean": "the mean", "persistence": "assuming that nothing changes"}.items():
        if rival in tested and not 1.02 * tested[kept] < tested[rival]:
            is_ahead = (CLEAR_GAIN * held_out.sel({"method": kept}) < held_out.sel({"method": rival})).values
            lead = int(np.append(is_ahead, False).argmin())
            advice = f"It is ahead only for the first {lead} step(s)." if lead else "Do not rely on its forecasts."
            lines.append(f"Over this horizon the model is no better than {words}. {advice}")
    return "\n".join(lines)
