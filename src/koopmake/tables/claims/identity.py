"""The paper's claims on learning the identity (its section 2.1)."""

from collections.abc import Iterator

from koopmake.jobs.task import Task
from koopmake.tables.claims.verdicts import Claim, number, statement


def claims(task: Task) -> Iterator[Claim]:
    trials = task.read("fig3")
    yield statement(
        "Fig 2",
        "Seven parameters can give the identity exactly",
        "the largest error on [-4, 4]",
        abs(trials.exact_output - trials.x).max(),
        below=1e-6,
    )
    yield statement(
        "Fig 2",
        "Training can fit [-1, 1] yet fail outside it",
        "the share of such trials",
        trials.share_fitting_only_inside,
        above=0.1,
    )
    yield statement(
        "Fig 3",
        "Some trials do not even fit the training data",
        "the share of such trials",
        trials.share_not_fitting,
        above=0,
    )
    published = task.settings["koopman"]["fig3"]["share_not_fitting"]
    yield number(
        "Fig 3",
        "Share of trials that do not fit the training data",
        published,
        trials.share_not_fitting,
        ("rarer", "more common"),
    )
