"""Fig 18: the pooled test prediction loss on KS against the time step."""

import xarray as xr

from koopmake.figures.losses import by_family, pooled
from koopmake.jobs.task import Task


def run(task: Task) -> xr.Dataset:
    published = task.settings["published"]
    ranks, steps = published["rank"], published["dt"]
    grid = [[by_family(task.read(f"{rank}/{dt:g}")) for dt in steps] for rank in ranks]
    losses = xr.concat([xr.concat(row, "dt") for row in grid], "rank").transpose("rank", "dt", "family")
    dmd = xr.concat([by_family(task.read(f"dmd/{dt:g}")) for dt in steps], "dt").sel(rank=ranks)
    return xr.Dataset(
        {
            "prediction_loss": pooled(losses),
            "family_prediction_loss": losses,
            "dmd_prediction_loss": pooled(dmd).transpose("rank", "dt"),
            "published_prediction_loss": (("rank", "dt"), published["prediction_loss"]),
        },
        coords={"rank": ranks, "dt": steps},
    )
