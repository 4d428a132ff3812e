"""Fig 14: the total validation loss on Burgers against the rank."""

import xarray as xr

from koopmake.figures.losses import total
from koopmake.jobs.task import Task


def run(task: Task) -> xr.Dataset:
    published = task.settings["published"]
    ranks = sorted(map(int, task.inputs))
    scores = xr.concat([task.read(str(rank)) for rank in ranks], "rank")
    return xr.Dataset(
        {
            "total_loss": total(scores.loss),
            "centred_total_loss": total(scores.centred_loss),
            "published_total_loss": ("published_rank", published["total_loss"]),
        },
        coords={"rank": ranks, "published_rank": published["rank"]},
    )
