"""The results that go beyond the Koopman paper, and what each is made from."""

from typing import Any

from koopmake.pipeline.catalogue import DRIFTS, KS_STEPS, PAPER_RANKS, ks_problem
from koopmake.pipeline.job import Job
from koopmake.pipeline.koopman_jobs import KoopmanJobs
from koopmake.pipeline.results import Figure

REENCODE_EVERY = 10


def _measured(jobs: KoopmanJobs, problem: str, models: list[str]) -> dict[str, Job]:
    inputs = {f"dmd/{problem}": jobs.dmd(problem), f"data/{problem}": jobs.data(problem, "test")}
    for name in models:
        inputs[f"model/{name}"] = jobs.model(name)
        inputs |= {f"{split}/{name}": jobs.score(name, split) for split in ("validation", "test")}
    return inputs


def beyond_tables(jobs: KoopmanJobs, published: dict[str, Any]) -> dict[str, Job]:
    ours = {"burgers-data3": "burgers-equivariant"} | {ks_problem(dt): f"{ks_problem(dt)}-best" for dt in KS_STEPS}
    accuracy: dict[str, Job] = {}
    for problem, name in ours.items():
        accuracy |= _measured(jobs, problem, [name, *(f"{problem}-r{rank}" for rank in PAPER_RANKS)])
    transforms: dict[str, Job] = {}
    for problem in DRIFTS:
        transforms |= _measured(jobs, problem, [f"{problem}-equivariant"])
    shown = {key: published[key] for key in ("fig11", "fig18", "estimated_cpu_hours")}
    settings = {"models": list(ours.items()), "published": shown, "reencode_every": REENCODE_EVERY}
    return {
        "beyond_accuracy": Job("tables/beyond_accuracy.nc", "tables.beyond_accuracy", settings, accuracy),
        "beyond_transforms": Job(
            "tables/beyond_transforms.nc", "tables.beyond_transforms", {"problems": list(DRIFTS)}, transforms
        ),
    }


def beyond_figures(jobs: KoopmanJobs, tables: dict[str, Job]) -> dict[str, Figure]:
    return {
        "beyond_cole_hopf": Figure(
            "beyond_cole_hopf", "beyond_cole_hopf", {"model": jobs.model("burgers-equivariant")}, {}
        ),
        "beyond_accuracy": Figure("beyond_accuracy", "beyond_accuracy", {"table": tables["beyond_accuracy"]}, {}),
    }
