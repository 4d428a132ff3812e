"""koopmake against its peers, on the same data and one core each. docs/performance.md explains each job.

    ./run python benchmarks/side_by_side.py [JOB...]

It needs the default preset's Burgers and KS data. The jobs that need peers install them into .venv-peers.
"""

import argparse
from importlib import import_module

from tabulate import tabulate

from koopmake.pipeline.process import configure_process

JOBS = ("learning", "protocol", "simulation", "reservoir", "prediction", "throughput")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(JOBS)}; all by default")
    arguments = parser.parse_args()
    if unknown := set(arguments.jobs) - set(JOBS):
        parser.error(f"there is no job {unknown.pop()!r}")
    configure_process()
    for job in arguments.jobs or JOBS:
        rows = list(import_module(job).rows())
        print(f"\n## {job}\n\n{tabulate(rows, 'keys', 'github', floatfmt='.3g')}", flush=True)


if __name__ == "__main__":
    main()
