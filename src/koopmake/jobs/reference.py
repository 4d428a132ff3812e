"""`python -m koopmake.jobs.reference check|renew_reference PRESET DIGESTS [NAME]`"""

import json
import sys
from pathlib import Path

from koopmake.diff.command import run_diff
from koopmake.diff.reference import reference_folder, renew
from koopmake.diff.results import find_results
from koopmake.errors import KoopmakeError
from koopmake.exits import exit_on_user_error
from koopmake.jobs.outputs import require_current


def main(action: str, preset: str, digests: str, only: str | None = None) -> bool:
    built, reference = Path("results", preset), reference_folder(preset)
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
