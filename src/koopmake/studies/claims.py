"""The table of every claim of the sources, with our figure and a verdict that follows from a stated rule."""

from typing import Any

import xarray as xr

from koopmake.pipeline.job import Task
from koopmake.storage.tabulation import table_of
from koopmake.studies.config import Config
from koopmake.studies.lorenz import slides_claims
from koopmake.studies.paper import burgers, heat, identity, ks
from koopmake.studies.result import Result

SOURCES = {
    "Gin et al.": (identity.claims, heat.claims, burgers.claims, ks.claims),
    "Zhang": (slides_claims.claims,),
}


def _claims_table(task: Task) -> xr.Dataset:
    rows = [
        {"source": source} | claim._asdict()
        for source, topics in SOURCES.items()
        for topic in topics
        for claim in topic(task)
    ]
    return table_of(rows, ["where", "claim"])


def results(config: Config, published: dict[str, Any]) -> list[Result]:
    evidence = {
        **{f"fig{number}": f"figures/fig{number}.nc" for number in (3, 7, 8, 9, 11, 12, 13, 14, 15, 17, 18)},
        **{table: f"tables/{table}.nc" for table in ("homotopy", "lorenz_inverse")},
        **{model: f"scores/validation/{model}.nc" for model in ("heat-linear", "heat-nonlinear", "ks-dt0.125-r21")},
        "heat-data": "data/heat-validation.nc",
    }
    return [
        Result("claims", _claims_table, evidence | slides_claims.evidence(config), settings=published, unjudged="ours")
    ]
