"""Finding the figures and tables of two folders, and a verdict for each."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pypdfium2
import xarray as xr
from PIL import Image, ImageChops

from koopmake.diff.movements import Movement, Tolerances, measure_tolerances, movements, read_tolerances
from koopmake.errors import KoopmakeError
from koopmake.storage.netcdf import read_dataset
from koopmake.storage.tabulation import as_files

PIXELS_PER_POINT = 1.25
TOLERANCES = "tolerances.json"


@dataclass(frozen=True)
class Built:
    numbers: xr.Dataset
    page: Image.Image | None
    """A table has none."""


def find_results(folder: Path) -> dict[str, Path]:
    """From names such as figures/fig18 to their numbers' paths, which may be missing.

    `folder` holds figures/ and tables/, or is itself a folder of one of the two.
    """
    if not folder.is_dir():
        raise KoopmakeError(f"There is no folder {folder}. Give one such as results/reference or results/figures.")
    places = {kind: folder / kind for kind in ("figures", "tables") if (folder / kind).is_dir()}
    places = places or {"tables" if any(folder.glob("*.csv")) else "figures": folder}
    return {
        f"{kind}/{path.stem}": path.with_suffix(".nc")
        for kind, place in places.items()
        for path in place.glob("[!.]*")
        # A PNG alone is someone's export, not a result.
        if path.suffix in (".nc", ".pdf", ".csv") and path.stem != "cost"  # timings always differ
    }


def _read_page(numbers_path: Path) -> Image.Image:
    pdf, preview = numbers_path.with_suffix(".pdf"), numbers_path.with_suffix(".png")
    if not pdf.exists() and not preview.exists():
        raise FileNotFoundError(f"{pdf} is missing")
    try:
        if not pdf.exists():
            return Image.open(preview).convert("RGB")
        if b"%%EOF" not in pdf.read_bytes()[-64:]:  # a viewer shows what it can of a file that was cut short
            raise KoopmakeError(f"{pdf} is cut short")
        with pypdfium2.PdfDocument(pdf) as document:
            return document[0].render(scale=PIXELS_PER_POINT).to_pil().convert("RGB")
    except (pypdfium2.PdfiumError, OSError):
        raise KoopmakeError(f"{pdf if pdf.exists() else preview} is corrupt") from None


def read_result(name: str, path: Path) -> Built:
    """Raises FileNotFoundError if a part is missing, and KoopmakeError if one is corrupt."""
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing")
    numbers = read_dataset(path)
    if name.startswith("figures/"):
        return Built(numbers, _read_page(path))
    for suffix, expected in as_files(numbers, numbers.attrs.get("preset", "")).items():
        if not (table := path.with_suffix(suffix)).exists():
            raise FileNotFoundError(f"{table} is missing")
        if table.read_bytes().splitlines() != expected.splitlines():
            raise KoopmakeError(f"{table} was edited or is corrupt: it differs from {path.name}")
    return Built(numbers, None)


VISIBLE_LEVELS = 48
"""Of 255. Smaller differences between pixels come from anti-aliasing."""


@dataclass
class Comparison:
    name: str
    verdict: str
    old: Built | None = None
    new: Built | None = None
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


def _compare(name: str, old_path: Path | None, new_path: Path | None, stored: Tolerances) -> Comparison:
    try:
        old, new = (read_result(name, path) if path else None for path in (old_path, new_path))
    except FileNotFoundError as error:
        return Comparison(name, "missing", fault=str(error))
    except KoopmakeError as error:
        return Comparison(name, "changed", fault=str(error))
    if not (old and new):
        return Comparison(name, "missing" if old else "new", old, new)
    moved = movements(
        old.numbers, new.numbers, stored or measure_tolerances(old.numbers) or measure_tolerances(new.numbers)
    )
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
    stored = read_tolerances(new / TOLERANCES) | read_tolerances(old / TOLERANCES)
    return [_compare(name, before.get(name), after.get(name), stored.get(name, {})) for name in in_order]


def preset_clashes(comparisons: list[Comparison]) -> dict[str, tuple[str, str]]:
    """The results that come from different presets, which cannot be expected to agree."""
    presets = {
        each.name: (str(each.old.numbers.attrs.get("preset")), str(each.new.numbers.attrs.get("preset")))
        for each in comparisons
        if each.old and each.new
    }
    return {name: (old, new) for name, (old, new) in presets.items() if old != new}
