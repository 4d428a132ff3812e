"""The diff as users run it: a table in the terminal, and a page."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path

from tabulate import tabulate

from koopmake.diff.comparison import compare_folders, preset_clashes
from koopmake.diff.page import write_page


def run_diff(
    old: Path, new: Path, *, only: str | None = None, ignored: Collection[str] = (), page: Path | None = None
) -> bool:
    """Print the verdicts, and say whether the folders agree."""
    comparisons = [each for each in compare_folders(old, new, only) if each.name not in ignored]
    if clashes := preset_clashes(comparisons):
        name, (old_preset, new_preset) = next(iter(clashes.items()))
        others = f" and {len(clashes) - 1} more" if len(clashes) > 1 else ""
        print(
            f"Not comparable: in {old}, {name}{others} came from the preset {old_preset!r}, and in {new} from "
            f"{new_preset!r}. Compare builds of one preset; each can have a reference of its own."
        )
        return False
    rows = [(each.name, each.verdict, each.detail) for each in comparisons]
    print(tabulate(rows, ("result", "verdict", "largest movement"), disable_numparse=True))
    print("\n" + ", ".join(f"{count} {verdict}" for verdict, count in Counter(row[1] for row in rows).items()))
    if page:
        write_page(comparisons, old, new, page)
        print(f"Side by side: {page}")
    return all(each.agrees for each in comparisons)
