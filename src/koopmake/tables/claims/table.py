"""The claims table."""

import xarray as xr

from koopmake.jobs.task import Task
from koopmake.tables.claims import burgers, heat, identity, ks, lorenz
from koopmake.tables.rows import table_of

SOURCES = {"Gin et al.": (identity, heat, burgers, ks), "Zhang": (lorenz,)}


def run(task: Task) -> xr.Dataset:
    rows = [
        {"source": source} | claim._asdict()
        for source, topics in SOURCES.items()
        for topic in topics
        for claim in topic.claims(task)
    ]
    return table_of(rows, ["where", "claim"])
