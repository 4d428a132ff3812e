"""The figures and tables of the Lorenz slides, and what each is made from."""

from itertools import product
from typing import Any, get_args

from koopmake.lorenz.settings import RHO, Variant
from koopmake.pipeline.job import Job
from koopmake.pipeline.lorenz_jobs import OTHER_SYSTEMS, LorenzJobs
from koopmake.pipeline.results import Figure

VARIANTS: tuple[Variant, ...] = get_args(Variant)
SLIDES_METHODS = ("reservoir", "multistep", "multistep-resnet", "hybrid")
CALM_RHO = 20.0
INFERENCES = ("feed-forward", "shooting")


def _numbered(*jobs: Job) -> dict[str, Job]:
    """Inputs whose files say what they hold, so that only their order matters."""
    return {f"{place:03}": job for place, job in enumerate(jobs)}


def _clean(jobs: LorenzJobs, *methods: str) -> list[Job]:
    return [jobs.clean(method, variant) for method, variant in product(methods, VARIANTS)]


def _all_clean(jobs: LorenzJobs) -> list[Job]:
    return [*_clean(jobs, *SLIDES_METHODS), jobs.clean("polynomial", "tuned"), jobs.clean("model", "slides")]


def _noisy(jobs: LorenzJobs) -> list[Job]:
    return [job(noise) for noise in jobs.settings.noises for job in (jobs.noisy, jobs.filtered)]


def _forward(jobs: LorenzJobs, rho: float) -> list[Job]:
    pinn = jobs.settings.forward_pinn
    whole = [jobs.forward("pinn-whole", rho, horizon) for horizon in pinn.adam_horizons]
    return [*whole, jobs.forward("pinn", rho, pinn.horizon), jobs.forward("pinn-frozen", rho, pinn.frozen_horizon)]


def _inverse(jobs: LorenzJobs) -> list[Job]:
    clean = [jobs.inverse(method, variant, 0.0) for method, variant in product(("feed-forward", "lstm"), VARIANTS)]
    noisy = [jobs.inverse(method, "tuned", jobs.settings.inverse.noise) for method in INFERENCES]
    return [*clean, jobs.inverse("shooting", "tuned", 0.0), *noisy]


def _judged(jobs: LorenzJobs, published: dict[str, Any]) -> dict[str, Any]:
    return {"threshold": jobs.settings.threshold, "published": published["vpt"]}


def slides_figures(jobs: LorenzJobs, published: dict[str, Any]) -> dict[str, Figure]:
    judged = _judged(jobs, published)

    def traces(*inputs: Job) -> Figure:
        return Figure("lorenz_traces", "lorenz_traces", _numbered(*inputs), judged)

    rhos = _numbered(*map(jobs.at_rho, jobs.settings.rhos)) | {"exponents": jobs.exponents()}
    sizes = {method: jobs.settings.options.get("slides", {}).get(method, {}) for method in SLIDES_METHODS}
    forward = _numbered(*_forward(jobs, CALM_RHO), *_forward(jobs, RHO))
    return {
        "lorenz_diagrams": Figure("lorenz_sizes", "lorenz_diagrams", {}, sizes),
        "lorenz_multistep": traces(*_clean(jobs, "multistep", "multistep-resnet")),
        "lorenz_reservoir": traces(*_clean(jobs, "reservoir")),
        "lorenz_hybrid": traces(jobs.clean("model", "slides"), *_clean(jobs, "hybrid"), jobs.chain("feed-forward")),
        "lorenz_forward_pinn": Figure("lorenz_forward", "lorenz_forward", forward, judged),
        "lorenz_inverse_pinn": Figure(
            "lorenz_inverse", "lorenz_inverse", _numbered(*_inverse(jobs)), published["inverse"]
        ),
        "lorenz_vpt": Figure("lorenz_vpt", "lorenz_vpt", _numbered(*_all_clean(jobs)), judged),
        "lorenz_noise": Figure("lorenz_noise", "lorenz_noise", _numbered(*_noisy(jobs)), judged),
        "lorenz_rho": Figure("lorenz_rho", "lorenz_rho", rhos, judged),
        "lorenz_mathieu": traces(jobs.mathieu()),
    }


def slides_tables(jobs: LorenzJobs, published: dict[str, Any]) -> dict[str, Job]:
    judged = _judged(jobs, published)
    exponents = {"exponents": jobs.exponents()}
    longest_whole_and_windowed = _forward(jobs, RHO)[-3:]
    lorenz = _numbered(*_all_clean(jobs), *_noisy(jobs), *map(jobs.chain, INFERENCES), *longest_whole_and_windowed)
    noises = 0.0, jobs.settings.inverse.noise
    others = _numbered(*(jobs.other_system(system, noise) for system, noise in product(OTHER_SYSTEMS, noises)))
    return {
        "lorenz_vpt": Job("tables/lorenz_vpt.nc", "tables.valid_times", judged, lorenz | exponents),
        "lorenz_inverse": Job(
            "tables/lorenz_inverse.nc", "tables.inverse", published["inverse"], _numbered(*_inverse(jobs))
        ),
        "other_systems": Job("tables/other_systems.nc", "tables.valid_times", judged, others | exponents),
    }


def slides_evidence(jobs: LorenzJobs) -> dict[str, Job]:
    """The claims are judged at several thresholds, so they need the errors themselves."""
    runs = *_all_clean(jobs), jobs.chain("feed-forward"), *_forward(jobs, CALM_RHO), *_forward(jobs, RHO)
    return _numbered(*runs) | {"exponents": jobs.exponents()}
