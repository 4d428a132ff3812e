"""The figures of the Koopman paper, and what each is made from."""

from typing import Any

from koopmake.pipeline.catalogue import KS_STEPS, PAPER_RANKS, ks_model, ks_problem
from koopmake.pipeline.koopman_jobs import KoopmanJobs
from koopmake.pipeline.results import Figure


def paper_figures(jobs: KoopmanJobs, published: dict[str, Any]) -> dict[str, Figure]:
    chain = {f"{rank}/{dt:g}": jobs.score(ks_model(dt, rank), "test") for rank in PAPER_RANKS for dt in KS_STEPS}
    baselines = {f"dmd/{dt:g}": jobs.dmd(ks_problem(dt)) for dt in KS_STEPS}
    return {"fig18": Figure("time_steps", "time_steps", chain | baselines, {"published": published["fig18"]})}
