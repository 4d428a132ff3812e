"""Writes gallery.md from results/reference and the results' captions. Run it after renewing the reference."""

from collections import defaultdict
from pathlib import Path

from koopmake.studies.plan import Plan

ROOT = Path(__file__).parents[1]
OPENING = """# Gallery

The default preset's figures, and its verdict on each claim of the two sources. After renewing the reference,
`./run python docs/write_gallery.py` writes this page again from [results/reference](../results/reference),
which also holds the plotted numbers and the other tables.
"""


def gallery() -> str:
    groups = defaultdict(list)
    for topic, results in Plan(ROOT / "config", {}).topics.items():
        for result in filter(lambda result: result.drawing, results):
            image = f"![{result.name}](../results/reference/figures/{result.name}.png)"
            groups[topic].append(f"**{result.title}.** {result.caption}\n\n{image}\n")
    claims = (ROOT / "results/reference/tables/claims.md").read_text(encoding="utf-8").split("\n\n", 1)[1]
    return "\n".join(
        [OPENING, *(f"## {group}\n\n" + "\n".join(parts) for group, parts in groups.items()), "## Claims\n", claims]
    )


if __name__ == "__main__":
    (ROOT / "docs/gallery.md").write_text(gallery(), encoding="utf-8")
