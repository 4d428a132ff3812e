"""Every data set and Koopman model that can be a target, by name."""

from typing import Any, NamedTuple

from koopmake.pde.settings import POINTS, TRAINING_FAMILIES, EquationName, Family

KS_STEPS = (0.125, 0.25, 0.5, 1.0)
PAPER_RANKS = (21, POINTS)
ALL_RANKS = range(1, POINTS + 1)
SPLITS = ("train", "validation", "development", "test")


class Problem(NamedTuple):
    """An equation, sampled in one way, with the families that training sees."""

    equation: EquationName
    dt: float
    held_out: str
    """The stem of its development and test sets, which problems may share."""
    families: tuple[Family, ...] = TRAINING_FAMILIES
    snapshots: int = 51


class Model(NamedTuple):
    problem: str
    rank: int
    previous: str | None = None
    """The link before it in a homotopy chain."""
    fixed: dict[str, Any] | None = None
    """The part of the recipe that its name stands for, which no setting changes."""


def ks_problem(dt: float) -> str:
    return f"ks-dt{dt:g}"


def ks_model(dt: float, rank: int) -> str:
    return f"{ks_problem(dt)}-r{rank}"


PROBLEMS = {ks_problem(dt): Problem("ks", dt, ks_problem(dt)) for dt in KS_STEPS}

MODELS = {
    ks_model(dt, rank): Model(ks_problem(dt), rank, ks_model(dt / 2, rank) if dt > KS_STEPS[0] else None)
    for dt in KS_STEPS
    for rank in ALL_RANKS
}
