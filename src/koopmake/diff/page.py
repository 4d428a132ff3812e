"""The diff as users see it: a table in the terminal, and one HTML file that needs no network."""

import json
from base64 import b64encode
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

import xarray as xr
from jinja2 import Environment, PackageLoader
from PIL import Image
from tabulate import tabulate

from koopmake.diff.comparison import TOLERANCES, Comparison, compare_folders, preset_clashes
from koopmake.storage.files import replacing
from koopmake.storage.repeats import medians
from koopmake.storage.tabulation import as_cell


def _flattened(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for inner_key, inner in value.items():
            yield from _flattened(inner, f"{key}.{inner_key}" if key else inner_key)
    else:
        yield key, value


def causes(old: xr.Dataset, new: xr.Dataset) -> dict[str, list[str]]:
    """From each difference to the files, among the result and those behind it, that have it."""
    before, after = (json.loads(numbers.attrs.get("lineage", "{}")) for numbers in (old, new))
    found = defaultdict(list)
    for file in sorted(before.keys() | after.keys()):
        if file not in before or file not in after:
            found["no longer an input" if file in before else "a new input"].append(file)
            continue
        was, now = dict(_flattened(before[file])), dict(_flattened(after[file]))
        for key in sorted(was.keys() | now.keys()):
            if was.get(key) != now.get(key):
                found["code differs" if key == "code" else f"{key}: {was.get(key)} -> {now.get(key)}"].append(file)
    return found


def _data_uri(image: Image.Image) -> str:
    png = BytesIO()
    image.save(png, "png")
    return f"data:image/png;base64,{b64encode(png.getvalue()).decode()}"


def _cells(comparison: Comparison) -> list[list[tuple[str, str]]] | None:
    """A table's header and rows as (text, CSS class), with both values where one moved. None if the rows differ."""
    sides = [medians(side.numbers).to_dataframe() for side in (comparison.old, comparison.new) if side]
    if len(sides) < 2 or not (sides[0].index.equals(sides[1].index) and sides[0].columns.equals(sides[1].columns)):
        return None
    old, new = sides
    used = {movement.variable: movement.by_point for movement in comparison.moved if movement.by_point is not None}

    def cell(row: int, name: str) -> tuple[str, str]:
        before, after = old[name].iloc[[row]], new[name].iloc[[row]]
        if name not in used or before.astype(object).equals(after.astype(object)):
            return as_cell(after.item()), ""
        return f"{as_cell(before.item())} \u2192 {as_cell(after.item())}", "changed" if used[name][row] > 1 else "moved"

    return [[(name, "head") for name in new], *([cell(row, name) for name in new] for row in range(len(new)))]


def write_page(comparisons: list[Comparison], old: Path, new: Path, path: Path) -> None:
    templates = Environment(loader=PackageLoader("koopmake.diff", ""), autoescape=True)
    templates.filters |= {"data_uri": _data_uri, "cells": _cells, "medians": medians}
    worst_first = sorted(comparisons, key=lambda each: (each.agrees, not each.detail))
    html = templates.get_template("page.html").render(comparisons=worst_first, old=old, new=new, causes=causes)
    with replacing(path) as partial:
        partial.write_text(html, encoding="utf-8")


def run_diff(
    old: Path,
    new: Path,
    *,
    only: str | None = None,
    ignored: Collection[str] = (),
    page: Path | None = None,
    across_presets: bool = False,
) -> bool:
    """Print the verdicts, and say whether the folders agree."""
    comparisons = [each for each in compare_folders(old, new, only) if each.name not in ignored]
    if not across_presets and (clashes := preset_clashes(comparisons)):
        name, (old_preset, new_preset) = next(iter(clashes.items()))
        others = f" and {len(clashes) - 1} more" if len(clashes) > 1 else ""
        print(
            f"Not comparable: in {old}, {name}{others} came from the preset {old_preset!r}, and in {new} from "
            f"{new_preset!r}. Compare builds of one preset, or give koopmake diff --across-presets."
        )
        return False
    rows = [(each.name, each.verdict, each.detail) for each in comparisons]
    print(tabulate(rows, ("result", "verdict", "largest movement"), disable_numparse=True))
    print("\n" + ", ".join(f"{count} {verdict}" for verdict, count in Counter(row[1] for row in rows).items()))
    if any(each.verdict == "changed" and each.moved for each in comparisons) and not (old / TOLERANCES).exists():
        print("Tolerances come from the spread between seeds. Where neither side has several, only rounding passes.")
    if page:
        write_page(comparisons, old, new, page)
        print(f"Side by side: {page}")
    return all(each.agrees for each in comparisons)
