"""Fig 18: the pooled test prediction loss on KS against the time step."""

import xarray as xr

from koopmake.jobs.task import Task


def run(task: Task) -> xr.Dataset:
    published = task.settings["published"]
    ranks, steps = published["rank"], published["dt"]
    by_family = xr.combine_nested(
        [[task.read(f"{rank}/{dt:g}").loss.sel(term="prediction", drop=True) for dt in steps] for rank in ranks],
        ["rank", "dt"],
    ).assign_coords(rank=ranks, dt=steps)
    dmd = xr.concat([task.read(f"dmd/{dt:g}").loss.sel(term="prediction", drop=True) for dt in steps], "dt")
    by_family = by_family.transpose("rank", "dt", "family")
    return xr.Dataset(
        {
            "prediction_loss": by_family.mean("family", skipna=False),
            "family_prediction_loss": by_family,
            "dmd_prediction_loss": dmd.mean("family", skipna=False).transpose("rank", "dt"),
            "published_prediction_loss": (("rank", "dt"), published["prediction_loss"]),
        }
    )
