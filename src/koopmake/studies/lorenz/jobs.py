"""The jobs that run the Lorenz experiments, and their files. A new threshold or drawing refits nothing."""

from collections.abc import Callable, Iterable, Iterator
from itertools import product
from typing import Any, cast, get_args

import xarray as xr

from koopmake.pipeline.job import Job, Task
from koopmake.studies.config import Config
from koopmake.studies.lorenz.settings import RHO, Lorenz, Variant

QUICK_METHODS = ("reservoir", "hybrid", "polynomial")
COMPARED_SYSTEMS = ("rossler", "lorenz96")

VARIANTS: tuple[Variant, ...] = get_args(Variant)
SLIDES_METHODS = ("reservoir", "multistep", "multistep-resnet", "hybrid")
CALM_RHO = 20.0
INFERENCES = ("feed-forward", "shooting")
CLEAN = [*product(SLIDES_METHODS, VARIANTS), ("polynomial", "tuned"), ("model", "slides")]
EXPONENTS = "lorenz/lyapunov.nc"


def _forecast(task: Task) -> xr.Dataset:
    from koopmake.studies.lorenz.protocol import run_forecasts

    return run_forecasts(task)


def _measure_exponents(task: Task) -> xr.Dataset:
    from koopmake.studies.lorenz.protocol import run_lyapunov

    return run_lyapunov(task)


def _solve(task: Task) -> xr.Dataset:
    from koopmake.studies.lorenz.forward_pinn import run_forward_pinn

    return run_forward_pinn(task)


def _infer(task: Task) -> xr.Dataset:
    from koopmake.studies.lorenz.inference import run_inference

    return run_inference(task)


def clean_runs(*methods: str) -> list[str]:
    """Of those methods, or of all."""
    return [f"lorenz/{method}-{variant}.nc" for method, variant in CLEAN if method in methods or not methods]


def _forward_cases(lorenz: Lorenz, rho: float) -> dict[str, dict[str, Any]]:
    pinn = lorenz.forward_pinn
    cases = [("pinn-whole", horizon, pinn.adam_steps) for horizon in pinn.adam_horizons]
    cases += [("pinn", pinn.horizon, pinn.iterations), ("pinn-frozen", pinn.frozen_horizon, pinn.iterations)]
    return {
        f"{method}-rho{rho:g}-to{horizon:g}": {"method": method, "rho": rho, "horizon": horizon, "steps": steps}
        for method, horizon, steps in cases
    }


def forward_runs(lorenz: Lorenz, *rhos: float) -> list[str]:
    return [f"lorenz/{name}.nc" for rho in rhos for name in _forward_cases(lorenz, rho)]


def _inverse_cases(lorenz: Lorenz) -> dict[str, dict[str, Any]]:
    cases = [(method, variant, 0.0) for method, variant in product(("feed-forward", "lstm"), VARIANTS)]
    cases += [("shooting", "tuned", 0.0), *((method, "tuned", lorenz.inverse.noise) for method in INFERENCES)]
    return {
        f"inverse-{method}-{variant}-noise{noise:g}": {"method": method, "variant": variant, "noise": noise}
        for method, variant, noise in cases
    }


def inverse_runs(lorenz: Lorenz) -> list[str]:
    return [f"lorenz/{name}.nc" for name in _inverse_cases(lorenz)]


def lorenz_jobs(config: Config) -> Iterator[Job]:
    lorenz, many, few = config.lorenz, config.lorenz.seeds, config.lorenz.sweep_seeds

    def stored(name: str, run: Callable[[Task], xr.Dataset], settings: dict[str, Any], **inputs: str) -> Job:
        settings = settings | {"data_seed": config.seeds.data}
        return Job(f"lorenz/{name}.nc", run, inputs, settings, config.seeds.training, is_stored=True, is_repeated=True)

    def case(methods: Iterable[str], repeats: int, variant: Variant = "tuned", **changes: Any) -> dict[str, Any]:
        options = lorenz.options.get(variant, {})
        return {
            "system": "lorenz",
            "rho": RHO,
            "noise": 0.0,
            "rho_error": lorenz.rho_error,
            "protocol": lorenz.protocol.stated(),
            "methods": [[method, options.get(method, {})] for method in methods],
            "variant": variant,
            "repeats": repeats,
        } | changes

    def repeats_of(inference: str) -> int:
        return many if inference == "shooting" else few

    for method, variant in CLEAN:
        yield stored(f"{method}-{variant}", _forecast, case([method], many, cast(Variant, variant)))
    for noise in lorenz.noises:
        yield stored(f"noise{noise:g}", _forecast, case(QUICK_METHODS, few, noise=noise))
        yield stored(f"filtered-noise{noise:g}", _forecast, case(["filtered"], many, noise=noise))
    for rho in lorenz.rhos:
        yield stored(f"rho{rho:g}", _forecast, case(QUICK_METHODS, few, rho=rho))
    yield stored("mathieu", _forecast, case(["reservoir", "polynomial", "filtered"], few, system="mathieu"))
    for system, noise in product(COMPARED_SYSTEMS, (0.0, lorenz.inverse.noise)):
        methods = ["reservoir", "polynomial", *(["filtered"] if noise else [])]
        yield stored(f"{system}-noise{noise:g}", _forecast, case(methods, few, system=system, noise=noise))
    for name, settings in _inverse_cases(lorenz).items():
        yield stored(name, _infer, lorenz.inverse.stated() | settings | {"repeats": repeats_of(settings["method"])})
    # The hybrid on parameters inferred from sparse, noisy samples, and that inferred model alone.
    for inference in INFERENCES:
        inferred = f"lorenz/inverse-{inference}-tuned-noise{lorenz.inverse.noise:g}.nc"
        yield stored(
            f"chain-{inference}", _forecast, case(["model", "hybrid"], repeats_of(inference)), inferred=inferred
        )
    shared = {"repeats": few, "dt": lorenz.protocol.dt, "train_until": lorenz.protocol.train_until}
    for name, settings in (_forward_cases(lorenz, CALM_RHO) | _forward_cases(lorenz, RHO)).items():
        yield stored(name, _solve, settings | shared)
    orbits = [["lorenz", rho] for rho in sorted({RHO, *lorenz.rhos})] + [[system, RHO] for system in COMPARED_SYSTEMS]
    yield stored("lyapunov", _measure_exponents, {"cases": orbits, "time": lorenz.lyapunov_time})
