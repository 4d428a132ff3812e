"""Finding the figures and tables in a folder, and reading each one's numbers and page."""

from dataclasses import dataclass
from pathlib import Path

import pypdfium2
import xarray as xr
from PIL import Image

from koopmake.errors import KoopmakeError
from koopmake.netcdf import read_dataset
from koopmake.tables.formats import as_csv

PIXELS_PER_POINT = 1.25


@dataclass(frozen=True)
class Result:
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
        with pypdfium2.PdfDocument(pdf) as document:
            return document[0].render(scale=PIXELS_PER_POINT).to_pil().convert("RGB")
    except (pypdfium2.PdfiumError, OSError):
        raise KoopmakeError(f"{pdf if pdf.exists() else preview} is corrupt") from None


def read_result(name: str, path: Path) -> Result:
    """Raises FileNotFoundError if a part is missing, and KoopmakeError if one is corrupt."""
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing")
    numbers = read_dataset(path)
    if name.startswith("figures/"):
        return Result(numbers, _read_page(path))
    if not (table := path.with_suffix(".csv")).exists():
        raise FileNotFoundError(f"{table} is missing")
    if table.read_bytes().splitlines() != as_csv(numbers).encode().splitlines():
        raise KoopmakeError(f"{table} was edited or is corrupt: it differs from {path.name}")
    return Result(numbers, None)
