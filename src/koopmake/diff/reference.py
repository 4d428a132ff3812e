"""A preset's reference: its results' numbers, with small previews in place of the PDFs.

python -m koopmake.diff.reference check|renew_reference PRESET DIGESTS [NAME]
"""

import json
import sys
from pathlib import Path

from koopmake.diff.comparison import TOLERANCES, find_results, read_result
from koopmake.diff.movements import measure_tolerances, read_tolerances, write_tolerances
from koopmake.diff.page import run_diff
from koopmake.errors import KoopmakeError, exit_on_user_error
from koopmake.pipeline.layers import DEFAULT_PRESET
from koopmake.pipeline.outputs import require_current
from koopmake.storage.files import copy_whole, replacing


def reference_folder(preset: str) -> Path:
    return Path("results/reference") if preset == DEFAULT_PRESET else Path("results/reference/presets", preset)


def renew(numbers: list[Path], reference: Path, *, keep_others: bool) -> None:
    """A result of one seed has no spread to measure, and keeps the tolerances that it had."""
    written, tolerances = set(), read_tolerances(reference / TOLERANCES)
    for path in numbers:
        target = reference / path.parent.name / path.name
        built = read_result(name := f"{path.parent.name}/{path.stem}", path)
        tolerances[name], page = measure_tolerances(built.numbers) or tolerances.get(name, {}), built.page
        copy_whole([path], [target])
        if page:
            with replacing(target.with_suffix(".png")) as partial:
                page.save(partial, optimize=True)
        else:
            suffixes = ".csv", ".md"
            copy_whole(map(path.with_suffix, suffixes), map(target.with_suffix, suffixes))
        written.add(target.with_suffix(""))
    kept = {name: each for name, each in tolerances.items() if keep_others or reference / name in written}
    write_tolerances(kept, reference / TOLERANCES)
    for kind in () if keep_others else ("figures", "tables"):
        for file in (reference / kind).glob("*.*"):
            if file.with_suffix("") not in written:
                file.unlink()


def main(action: str, preset: str, digests: str, only: str | None = None) -> bool:
    # The copies that users look at, which Snakemake keeps no older than the preset's own files.
    built, reference = Path("results"), reference_folder(preset)
    current = {built / output: digest for output, digest in json.loads(digests).items()}
    require_current(current)
    if action == "renew_reference":
        renew(list(current), reference, keep_others=only is not None)
        print(f"Renewed {len(current)} in {reference}.")
        return True
    if not reference.is_dir():
        raise KoopmakeError(
            f"The preset {preset!r} has no reference in {reference}. The target renew_reference makes one."
        )
    # Such as the figures of an own entry that this configuration lacks. No renewal could make them pass.
    leftovers = {name for name, path in find_results(built).items() if path not in current}
    leftovers -= find_results(reference).keys()
    return run_diff(reference, built, only=only, ignored=leftovers, page=Path("results/check.html"))


if __name__ == "__main__":
    with exit_on_user_error():
        sys.exit(0 if main(*sys.argv[1:]) else 1)
