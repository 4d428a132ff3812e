"""koopmake against its peers, on the same data and one core each. docs/performance.md explains each job.

    ./run python benchmarks/side_by_side.py [JOB...] [--peers PYTHON]

It needs the default preset's Burgers and KS data. The first run installs the peers into .venv-peers.
"""

import argparse
import subprocess
import venv
from importlib import import_module
from pathlib import Path

from tabulate import tabulate

from koopmake.process import configure_process

JOBS = ("learning", "protocol", "simulation", "reservoir", "prediction", "throughput")
HERE = Path(__file__).parent


def peers_python() -> Path:
    """dlkoopman pins an older NumPy than ours."""
    folder = HERE.parent / ".venv-peers"
    if not folder.exists():
        venv.create(folder, with_pip=True)
    python = folder / "bin/python"
    subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", HERE / "peers/requirements.txt"], check=True)
    return python


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(JOBS)}; all by default")
    parser.add_argument("--peers", type=Path, help="a Python that has peers/requirements.txt")
    arguments = parser.parse_args()
    if unknown := set(arguments.jobs) - set(JOBS):
        parser.error(f"there is no job {unknown.pop()!r}")
    configure_process()
    peers = arguments.peers or peers_python()
    for job in arguments.jobs or JOBS:
        rows = list(import_module(job).rows(peers))
        print(f"\n## {job}\n\n{tabulate(rows, 'keys', 'github', floatfmt='.3g')}", flush=True)


if __name__ == "__main__":
    main()
