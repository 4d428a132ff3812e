"""`python -m koopmake.jobs.cost FOLDER JOBS`: write tables/cost.csv and .md from Snakemake's benchmarks."""

import json
import sys
from pathlib import Path
from typing import Any

import pandas as pd

from koopmake.exits import exit_on_user_error
from koopmake.files import write_files
from koopmake.store import Entry
from koopmake.tables.formats import as_files
from koopmake.tables.rows import table_of


def _row(folder: Path, output: str, digest: str) -> dict[str, Any]:
    cost = {"cpu_seconds": float("nan"), "peak_mb": float("nan")}
    if (path := folder / "benchmarks" / f"{output}.tsv").exists():
        benchmark = pd.read_csv(path, sep="\t", na_values=["-"]).iloc[0]
        cost = {"cpu_seconds": benchmark.cpu_time, "peak_mb": benchmark.max_rss}
    # Snakemake samples a long job only every 30 s, and a restore from the store replaces its benchmark.
    return {"target": f"{folder}/{output}"} | cost | Entry(folder, Path(output).stem, digest).read_cost()


if __name__ == "__main__":
    built, digests = Path(sys.argv[1]), json.loads(sys.argv[2])
    table = table_of([_row(built, *job) for job in digests.items()], ["target"])
    with exit_on_user_error():
        for place in (built, built.parent):
            write_files(as_files(table, built.name), place / "tables/cost")
