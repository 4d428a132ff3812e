"""How far each kind of quantity moves between two builds that differ only in their training seed.

    python benchmarks/seed_spread.py results/default ../other-checkout/results/default

The tolerances in src/koopmake/diff/tolerances.py are set from this.
"""

import sys
from collections import defaultdict
from pathlib import Path

from tabulate import tabulate

from koopmake.diff.comparison import compare_folders


def main(first: Path, second: Path) -> None:
    by_kind = defaultdict(list)
    for comparison in compare_folders(first, second):
        for movement in comparison.moved:
            by_kind[movement.kind].append((movement.severity, comparison.name, movement.description))
    by_kind.pop("arbitrary", None)
    rows = [(kind, *worst) for kind, found in sorted(by_kind.items()) for worst in sorted(found, reverse=True)[:4]]
    print(tabulate(rows, ("kind", "share of tolerance", "result", "largest movement"), floatfmt=".2f"))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
