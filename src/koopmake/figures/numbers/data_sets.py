"""Fig 11: Burgers test prediction loss by training set, width and family."""

import xarray as xr

from koopmake.figures.losses import by_family, pooled
from koopmake.jobs.task import Task


def run(task: Task) -> xr.Dataset:
    published = task.settings["published"]
    ranks, data_sets = published["rank"], published["data_set"]
    dims = "rank", "data_set", "family"
    grid = [[by_family(task.read(f"{rank}/{data_set}")) for data_set in data_sets] for rank in ranks]
    losses = xr.concat([xr.concat(row, "data_set") for row in grid], "rank").transpose(*dims)
    return xr.Dataset(
        {
            "prediction_loss": pooled(losses),
            "family_prediction_loss": losses,
            "published_family_prediction_loss": (dims, published["prediction_loss"]),
        },
        coords={"rank": ranks, "data_set": data_sets},
    )
