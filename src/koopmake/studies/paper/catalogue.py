"""Every data set and Koopman model that can be a target, by name."""

from typing import Any, NamedTuple

from koopmake.systems.equations import POINTS, TRAINING_FAMILIES, Family

KS_STEPS = (0.125, 0.25, 0.5, 1.0)
BURGERS_DATA_SETS = (1, 2, 3)
PAPER_RANKS = (21, POINTS)
ALL_RANKS = range(1, POINTS + 1)
DRIFTS = ("drift-sinh", "drift-exp")
HELD_OUT = ("development", "test")
SPLITS = ("train", "validation", *HELD_OUT)


class Problem(NamedTuple):
    """An equation, sampled in one way, with the families that training sees."""

    equation: str
    section: str
    """The section of the config that sizes its data."""
    dt: float
    held_out: str
    """The stem of its development and test sets, which problems may share."""
    families: tuple[Family, ...] = TRAINING_FAMILIES
    snapshots: int = 51
    symmetries: tuple[str, ...] = ("shift", "reflect")


class Model(NamedTuple):
    problem: str
    rank: int
    previous: str | None = None
    """The link before it in a homotopy chain."""
    fixed: dict[str, Any] | None = None
    """The part of the recipe that its name stands for, which no setting changes."""
    twin: str | None = None
    """For an ablation: the model whose overrides it shares, so that their budgets stay equal."""
    own_section: str | None = None

    @property
    def section(self) -> str:
        """Where the config holds its recipe."""
        return self.own_section or PROBLEMS[self.problem].section


def ks_problem(dt: float) -> str:
    return f"ks-dt{dt:g}"


def ks_model(dt: float, rank: int) -> str:
    return f"{ks_problem(dt)}-r{rank}"


def burgers_model(data_set: int, rank: int) -> str:
    return f"burgers-data{data_set}-r{rank}"


PROBLEMS: dict[str, Problem] = {
    "heat": Problem("heat", "heat", 0.0025, "heat", TRAINING_FAMILIES[:1], snapshots=50),
    **{
        f"burgers-data{data_set}": Problem("burgers", "burgers", 0.002, "burgers", TRAINING_FAMILIES[:data_set])
        for data_set in BURGERS_DATA_SETS
    },
    **{ks_problem(dt): Problem("ks", "ks", dt, ks_problem(dt)) for dt in KS_STEPS},
    **{name: Problem(name, "equivariant", 0.002, name, symmetries=("shift",)) for name in DRIFTS},
}

# The linear start is exact only with skip connections, so both sides of that comparison do without it.
_PAPERS_START = {"training": {"starts": ["identity"]}}

MODELS = {
    "heat-linear": Model("heat", 21, fixed={"network": {"architecture": "linear"}}),
    "heat-nonlinear": Model("heat", 21),
    **{
        burgers_model(data_set, rank): Model(f"burgers-data{data_set}", rank)
        for data_set in BURGERS_DATA_SETS
        for rank in ALL_RANKS
    },
    "burgers-data3-r21-skip": Model("burgers-data3", 21, fixed=_PAPERS_START, twin="burgers-data3-r21"),
    "burgers-data3-r21-noskip": Model(
        "burgers-data3", 21, fixed=_PAPERS_START | {"network": {"skip": False}}, twin="burgers-data3-r21"
    ),
    **{
        f"{ks_model(dt, rank)}-scratch": Model(ks_problem(dt), rank, twin=ks_model(dt, rank))
        for dt in KS_STEPS
        for rank in ALL_RANKS
    },
    **{
        ks_model(dt, rank): Model(ks_problem(dt), rank, ks_model(dt / 2, rank) if dt > KS_STEPS[0] else None)
        for dt in KS_STEPS
        for rank in ALL_RANKS
    },
    "burgers-equivariant": Model("burgers-data3", POINTS, own_section="equivariant"),
    **{f"{name}-equivariant": Model(name, POINTS) for name in DRIFTS},
    **{
        f"{ks_problem(dt)}-best": Model(
            ks_problem(dt), 21, f"{ks_problem(dt / 2)}-best" if dt > KS_STEPS[0] else None, own_section="best"
        )
        for dt in KS_STEPS
    },
}
