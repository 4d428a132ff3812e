"""Writes gallery.md, and the other pages' tables of results, from results/reference. Run it after renewing that.

A table stands between `<!-- FILE | ROWS | HEADING: VARIABLE; ... -->` and `<!-- end -->`. ROWS is a pandas query.
"""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from tabulate import tabulate

from koopmake.studies.plan import Plan

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "results/reference"
OPENING = """# Gallery

These are the default preset's figures with three training seeds, and its verdict on each claim of the two sources.
After renewing the reference, `./run python docs/write_gallery.py` writes this page again from
[results/reference](../results/reference), which also holds the plotted numbers and the other tables.
"""


def _rank_sweep() -> str:
    command = "`./run snakemake --cores all keep_rank_sweep --config sweep_ranks=all`"
    if not (REFERENCE / "rank_sweep").exists():
        return f"## Every rank\n\nFig 14 has not been built for every rank. {command} builds it for this page.\n"
    cost = pd.read_csv(REFERENCE / "rank_sweep/cost.csv")
    training = cost[cost.target.str.contains("/models/")]
    return (
        f"## Every rank\n\nFig 14 for {len(training)} ranks, with one recipe and one seed. Training took "
        f"{training.cpu_seconds.sum() / 60:.0f} CPU-minutes on an AMD EPYC (Zen 5), and the whole figure "
        f"{cost.cpu_seconds.sum() / 60:.0f}. {command} builds it.\n\n"
        "![Fig 14 at every rank](../results/reference/rank_sweep/fig14.png)\n"
    )


def gallery() -> str:
    parts = [OPENING]
    for topic, results in Plan(ROOT / "config", {}).topics.items():
        figures = [result for result in results if result.drawing]
        parts += [f"## {topic}\n"] if figures else []
        parts += [
            f"**{each.title}.** {each.caption}\n\n![{each.name}](../results/reference/figures/{each.name}.png)\n"
            for each in figures
        ]
    claims = (REFERENCE / "tables/claims.md").read_text(encoding="utf-8").split("\n\n", 1)[1]
    return "\n".join([*parts, _rank_sweep(), "## Claims\n", claims])


def _cell(values: xr.DataArray, by_seed: xr.DataArray | None) -> str:
    def written(value: float) -> str:
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}".replace("e-0", "e-")

    if values.dtype.kind not in "fiu" or np.isnan(values):
        return "" if values.dtype.kind == "f" else str(values.item())
    low, high = (written(float(each)) for each in ([values] * 2 if by_seed is None else (by_seed.min(), by_seed.max())))
    return written(float(values)) + f" ({low} to {high})" * (low != high)


def _table(match: re.Match[str]) -> str:
    """Each number is the median of the seeds, with their range."""
    file, rows, columns = (part.strip() for part in match[2].split(" | "))
    numbers, names = xr.load_dataset(REFERENCE / f"{file}.nc"), dict(part.split(": ") for part in columns.split("; "))
    points = numbers.drop_dims("seed", errors="ignore").reset_coords()[list(names.values())]
    index = xr.broadcast(*points.values())[0]
    every = (
        numbers.drop_dims([dim for dim in numbers.dims if dim not in index.dims]).to_dataframe(index.dims).reset_index()
    )
    cells = []
    for _, row in every.query(rows).iterrows():
        at = numbers.sel({dim: row[dim] for dim in index.dims})
        cells.append([_cell(at[name], at.get(f"{name}_by_seed")) for name in names.values()])
    return f"{match[1]}\n\n{tabulate(cells, list(names), 'github', disable_numparse=True)}\n\n<!-- end -->"


def pages() -> dict[Path, str]:
    """What each page should hold."""
    texts = {page: page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md")}
    filled = {
        page: re.sub(r"(?s)(<!-- ([^\n]* \| [^\n]*) -->).*?<!-- end -->", _table, text) for page, text in texts.items()
    }
    return filled | {ROOT / "docs/gallery.md": gallery()}


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, encoding="utf-8")
