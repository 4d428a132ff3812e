"""The command line. Each command imports what it needs, so that `--help` is quick."""

import sys
from pathlib import Path

from cyclopts import App

from koopmake import store
from koopmake.errors import KoopmakeError

app = App(name="koopmake", help="Koopman autoencoders and chaotic forecasters.")


def _report_deleted(paths: list[Path]) -> None:
    print("\n".join(f"Deleted {path}" for path in paths) or "Nothing to delete.")


@app.command
def prune(*, preset: str = "default") -> None:
    """Delete the stored versions of each model other than the one in results/PRESET/models."""
    _report_deleted(store.prune(Path("results", preset)))


@app.command
def forget(model: str, /, *, preset: str = "default") -> None:
    """Delete every copy of a model, so that the next build trains it afresh."""
    _report_deleted(store.forget(Path("results", preset), model))


def main() -> None:
    try:
        app()
    except KoopmakeError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
