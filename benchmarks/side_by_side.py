"""koopmake against its peers, on the same data and one core each. docs/performance.md explains each job.

    ./run python benchmarks/side_by_side.py [JOB...] [--data FOLDER]

Some jobs need the default preset's Burgers and KS data. Those that need peers install them into .venv-peers.
"""

import argparse
from importlib import import_module
from pathlib import Path

from tabulate import tabulate

from koopmake.pipeline.process import configure_process

JOBS = ("learning", "noise", "drives", "simulation", "reservoir", "prediction")
OUTSIDE_JOBS = ("series", "chaos", "silverbox", "files")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(JOBS)}; all by default")
    parser.add_argument("--data", type=Path, help=f"the folder of other people's data, for {', '.join(OUTSIDE_JOBS)}")
    arguments = parser.parse_args()
    possible = JOBS + OUTSIDE_JOBS * bool(arguments.data)
    if unknown := set(arguments.jobs) - set(possible):
        parser.error(f"there is no job {unknown.pop()!r}, or it needs --data")
    configure_process()
    for job in arguments.jobs or possible:
        rows = import_module(job).rows() if job in JOBS else getattr(import_module("outside"), job)(arguments.data)
        print(f"\n## {job}\n\n{tabulate(list(rows), 'keys', 'github', floatfmt='.3g')}", flush=True)


if __name__ == "__main__":
    main()
