"""Writes gallery.md from results/reference and the results' captions. Run it after renewing the reference."""

from pathlib import Path

import pandas as pd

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


if __name__ == "__main__":
    (ROOT / "docs/gallery.md").write_text(gallery(), encoding="utf-8")
