"""A verdict for each figure and table of two folders."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image, ImageChops

from koopmake.diff.numbers import Movement, movements
from koopmake.diff.results import Result, find_results, read_result
from koopmake.errors import KoopmakeError

VISIBLE_LEVELS = 48
"""Of 255. Smaller differences between pixels come from anti-aliasing."""


@dataclass
class Comparison:
    name: str
    verdict: str
    old: Result | None = None
    new: Result | None = None
    moved: list[Movement] = field(default_factory=list)
    fault: str = ""

    @property
    def agrees(self) -> bool:
        return self.verdict in ("identical", "within tolerance")

    @cached_property
    def page_difference(self) -> Image.Image | None:
        """Dark where the rendered pages differ, or None if they look the same."""
        if not (self.old and self.new and self.old.page and self.new.page):
            return None
        difference = ImageChops.difference(self.old.page, self.new.page.resize(self.old.page.size))
        is_same = self.old.page.size == self.new.page.size and np.asarray(difference).max() < VISIBLE_LEVELS
        return None if is_same else ImageChops.invert(difference)

    @property
    def detail(self) -> str:
        if self.fault:
            return self.fault
        if self.moved:
            more = sum(movement.severity > 1 for movement in self.moved[1:])
            return self.moved[0].description + (f", and {more} more" if more else "")
        return "the drawing changed, the numbers did not" if self.page_difference else ""


def _compare(name: str, old_path: Path | None, new_path: Path | None) -> Comparison:
    try:
        old, new = (read_result(name, path) if path else None for path in (old_path, new_path))
    except FileNotFoundError as error:
        return Comparison(name, "missing", fault=str(error))
    except KoopmakeError as error:
        return Comparison(name, "changed", fault=str(error))
    if not (old and new):
        return Comparison(name, "missing" if old else "new", old, new)
    moved = movements(name, old.numbers, new.numbers)
    verdict = "identical" if not moved else "within tolerance" if moved[0].severity <= 1 else "changed"
    return Comparison(name, verdict, old, new, moved)


def compare_folders(old: Path, new: Path, only: str | None = None) -> list[Comparison]:
    before, after = find_results(old), find_results(new)
    names = before.keys() | after.keys()
    for folder, found in ((old, before), (new, after)):
        # A plain folder of figures says nothing about tables, and the other way round.
        if kinds := {name.split("/")[0] for name, path in found.items() if path.parent == folder}:
            names = {name for name in names if name.split("/")[0] in kinds}
    names = {name for name in names if only in (None, name.split("/")[1])}
    if not names:
        raise KoopmakeError(f"{old} and {new} have no {only or 'figures or tables'} to compare. Check both paths.")
    in_order = sorted(names, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(6), name))
    return [_compare(name, before.get(name), after.get(name)) for name in in_order]


def preset_clashes(comparisons: list[Comparison]) -> dict[str, tuple[str, str]]:
    """The results that come from different presets, which cannot be expected to agree."""
    presets = {
        each.name: (str(each.old.numbers.attrs.get("preset")), str(each.new.numbers.attrs.get("preset")))
        for each in comparisons
        if each.old and each.new
    }
    return {name: (old, new) for name, (old, new) in presets.items() if old != new}
