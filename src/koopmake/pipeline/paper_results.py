"""The figures and tables of the Koopman paper, and what each is made from."""

from itertools import product
from typing import Any

from koopmake.pipeline.catalogue import BURGERS_DATA_SETS, KS_STEPS, PAPER_RANKS, burgers_model, ks_model, ks_problem
from koopmake.pipeline.job import Job
from koopmake.pipeline.koopman_jobs import KoopmanJobs
from koopmake.pipeline.results import Figure

BURGERS, BURGERS_FULL, KS = burgers_model(3, 21), burgers_model(3, 128), ks_model(KS_STEPS[0], 21)


def _diagrams(jobs: KoopmanJobs) -> dict[str, Figure]:
    shown = {
        "fig1": ("overview", KS),
        "fig4": ("autoencoder", BURGERS),
        "fig5": ("loss_paths", BURGERS),
        "fig6": ("linear_network", "heat-linear"),
        "fig10": ("outer_network", BURGERS),
        "fig16": ("outer_network", KS),
    }
    return {
        name: Figure("layer_sizes", drawing, {"model": jobs.model(model)}, {})
        for name, (drawing, model) in shown.items()
    }


def _identity(jobs: KoopmanJobs) -> dict[str, Figure]:
    trials = Figure("identity", "identity_weights", {}, jobs.config.identity.model_dump(), jobs.config.seeds.training)
    return {"fig2": trials, "fig3": trials._replace(drawing="identity_trials")}


def _heat(jobs: KoopmanJobs) -> dict[str, Figure]:
    linear = {"model": jobs.model("heat-linear")}
    both = {"Linear network": jobs.model("heat-linear"), "Nonlinear network": jobs.model("heat-nonlinear")}
    return {
        "fig7": Figure("heat_spectrum", "heat_spectrum", linear, {}),
        "fig8": Figure("heat_encoder", "heat_encoder", linear, {}),
        "fig9": Figure("heat_forecasts", "forecasts", both | {"data": jobs.data("heat", "train")}, {}),
    }


def _burgers(jobs: KoopmanJobs, published: dict[str, Any]) -> dict[str, Figure]:
    test = {"data": jobs.data("burgers-data3", "test")}
    by_data_set = {
        f"{rank}/{data_set}": jobs.score(burgers_model(data_set, rank), "test")
        for rank, data_set in product(PAPER_RANKS, BURGERS_DATA_SETS)
    }
    by_rank = {str(rank): jobs.score(burgers_model(3, rank), "validation") for rank in jobs.config.sweep_ranks}
    ablations = {
        "Data set 3": BURGERS,
        "Data set 1": burgers_model(1, 21),
        "Skips": f"{BURGERS}-skip",
        "No skips": f"{BURGERS}-noskip",
    }
    compared = {f"model/{label}": jobs.model(name) for label, name in ablations.items()}
    compared |= {f"score/{label}": jobs.score(name, "test") for label, name in ablations.items()}
    full = test | {"model": jobs.model(BURGERS_FULL)}
    return {
        "fig11": Figure("data_sets", "data_sets", by_data_set, {"published": published["fig11"]}),
        "fig12": Figure("family_forecasts", "forecasts", full, {}),
        "fig13": Figure("cole_hopf", "cole_hopf", full, {}),
        "fig14": Figure("rank_sweep", "rank_sweep", by_rank, {"published": published["fig14"]}),
        "fig15": Figure("ablations", "ablations", test | compared, {"labels": list(ablations)}),
    }


def _ks(jobs: KoopmanJobs, published: dict[str, Any]) -> dict[str, Figure]:
    chain = {f"{rank}/{dt:g}": jobs.score(ks_model(dt, rank), "test") for rank, dt in product(PAPER_RANKS, KS_STEPS)}
    baselines = {f"dmd/{dt:g}": jobs.dmd(ks_problem(dt)) for dt in KS_STEPS}
    first_link = {"model": jobs.model(KS), "data": jobs.data(ks_problem(KS_STEPS[0]), "test")}
    return {
        "fig17": Figure("family_forecasts", "forecasts", first_link, {}),
        "fig18": Figure("time_steps", "time_steps", chain | baselines, {"published": published["fig18"]}),
    }


def paper_figures(jobs: KoopmanJobs, published: dict[str, Any]) -> dict[str, Figure]:
    figures = _diagrams(jobs) | _identity(jobs) | _heat(jobs) | _burgers(jobs, published) | _ks(jobs, published)
    return dict(sorted(figures.items(), key=lambda item: int(item[0].removeprefix("fig"))))


def homotopy_table(jobs: KoopmanJobs, published: dict[str, Any]) -> Job:
    inputs: dict[str, Job] = {}
    for row, (route, suffix) in product(published["homotopy"], {"homotopy": "", "scratch": "-scratch"}.items()):
        name, role = ks_model(row["dt"], row["rank"]) + suffix, f"{route}/{row['dt']}/{row['rank']}"
        inputs |= {f"model/{role}": jobs.model(name), f"score/{role}": jobs.score(name, "validation")}
    return Job("tables/homotopy.nc", "tables.homotopy", {"published": published["homotopy"]}, inputs)


def paper_evidence(jobs: KoopmanJobs) -> dict[str, Job]:
    """What the claims need beyond the figures and the other tables."""
    return {
        "heat-linear": jobs.score("heat-linear", "validation"),
        "heat-nonlinear": jobs.score("heat-nonlinear", "validation"),
        "heat-data": jobs.data("heat", "validation"),
        "ks": jobs.score(KS, "validation"),
    }
