"""A preset's reference: its results' numbers, with small previews in place of the PDFs."""

from pathlib import Path

from koopmake.diff.results import read_result
from koopmake.files import copy_whole, replacing
from koopmake.pipeline.layers import DEFAULT_PRESET


def reference_folder(preset: str) -> Path:
    return Path("results/reference") if preset == DEFAULT_PRESET else Path("results/reference/presets", preset)


def renew(numbers: list[Path], reference: Path, *, keep_others: bool) -> None:
    written = set()
    for path in numbers:
        target = reference / path.parent.name / path.name
        page = read_result(f"{path.parent.name}/{path.stem}", path).page
        copy_whole([path], [target])
        if page:
            with replacing(target.with_suffix(".png")) as partial:
                page.save(partial, optimize=True)
        else:
            suffixes = ".csv", ".md"
            copy_whole(map(path.with_suffix, suffixes), map(target.with_suffix, suffixes))
        written.add(target.with_suffix(""))
    for kind in () if keep_others else ("figures", "tables"):
        for file in (reference / kind).glob("*.*"):
            if file.with_suffix("") not in written:
                file.unlink()
