"""Putting the active preset's results, and what they cost, where users look.

python -m koopmake.pipeline.publishing copy TARGET FILE...
python -m koopmake.pipeline.publishing cost FOLDER DIGESTS TARGET...
"""

import json
import sys
from pathlib import Path

from koopmake.errors import exit_on_user_error
from koopmake.pipeline.store import Entry
from koopmake.storage.files import copy_whole, write_files


def _copy(target: str, *files: str) -> None:
    """To the folder of `target`."""
    copy_whole(files, [Path(target).with_name(Path(file).name) for file in files])


def _tabulate_cost(folder: str, digests: str, *targets: str) -> None:
    # Imported here because copying, which happens for every result, needs neither.
    import pandas as pd

    from koopmake.storage.tabulation import as_files, table_of

    built, rows = Path(folder), []
    for output, digest in json.loads(digests).items():
        cost = {"cpu_seconds": float("nan"), "peak_mb": float("nan")}
        if (path := built / "benchmarks" / f"{output}.tsv").exists():
            benchmark = pd.read_csv(path, sep="\t", na_values=["-"]).iloc[0]
            cost = {"cpu_seconds": benchmark.cpu_time, "peak_mb": benchmark.max_rss}
        # Snakemake samples a long job only every 30 s, and a restore from the store replaces its benchmark.
        rows.append({"target": f"{built}/{output}"} | cost | Entry(built, Path(output).stem, digest).read_cost())
    for target in map(Path, targets):
        write_files({target.suffix: as_files(table_of(rows, ["target"]), built.name)[target.suffix]}, target)


if __name__ == "__main__":
    with exit_on_user_error():
        (_copy if sys.argv[1] == "copy" else _tabulate_cost)(*sys.argv[2:])
