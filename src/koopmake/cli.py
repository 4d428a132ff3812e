"""The command line. Each command imports what it needs, so that `--help` is quick."""

import sys
from pathlib import Path

from cyclopts import App

from koopmake import store
from koopmake.exits import exit_on_user_error

app = App(name="koopmake", help="Koopman autoencoders and chaotic forecasters.")


def _report_deleted(paths: list[Path]) -> None:
    print("\n".join(f"Deleted {path}" for path in paths) or "Nothing to delete.")


@app.command
def diff(old: Path, new: Path, /, *, only: str | None = None, html: Path | None = None) -> None:
    """Compare two folders of figures or tables. Exits with 0 if they agree, and 1 if not.

    Parameters
    ----------
    old
        A folder such as results/reference, results/default or results/figures.
    new
        Another.
    only
        Compare just this figure or table, such as fig18.
    html
        Also write a page that shows old, new and their difference side by side.
    """
    from koopmake.diff.command import run_diff

    sys.exit(0 if run_diff(old, new, only=only, page=html) else 1)


@app.command
def prune(*, preset: str = "default") -> None:
    """Delete the stored versions of each model other than the one in results/PRESET/models."""
    _report_deleted(store.prune(Path("results", preset)))


@app.command
def forget(model: str, /, *, preset: str = "default") -> None:
    """Delete every copy of a model, so that the next build trains it afresh."""
    _report_deleted(store.forget(Path("results", preset), model))


def main() -> None:
    with exit_on_user_error():
        app(sys.argv[1:])
