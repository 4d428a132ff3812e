"""The jobs that run the Lorenz experiments. All are stored: a new threshold or drawing refits nothing."""

from typing import Any

from koopmake.lorenz.settings import RHO, Lorenz, Variant
from koopmake.pipeline.config import Seeds
from koopmake.pipeline.job import Job

QUICK_METHODS = ("reservoir", "hybrid", "polynomial")
OTHER_SYSTEMS = ("rossler", "lorenz96")


class LorenzJobs:
    def __init__(self, settings: Lorenz, seeds: Seeds) -> None:
        self.settings, self._seeds = settings, seeds

    def _job(self, name: str, module: str, settings: dict[str, Any], **inputs: Job) -> Job:
        settings = settings | {"data_seed": self._seeds.data}
        return Job(f"lorenz/{name}.nc", f"jobs.{module}", settings, inputs, self._seeds.training, stored=True)

    def _forecasts(
        self,
        name: str,
        methods: tuple[str, ...],
        repeats: int,
        variant: Variant = "tuned",
        *,
        inputs: dict[str, Job] | None = None,
        **case: Any,
    ) -> Job:
        options = self.settings.options.get(variant, {})
        settings = {
            "system": "lorenz",
            "rho": RHO,
            "noise": 0.0,
            "rho_error": self.settings.rho_error,
            "protocol": self.settings.protocol.model_dump(mode="json"),
            "methods": [[method, options.get(method, {})] for method in methods],
            "variant": variant,
            "repeats": repeats,
        }
        return self._job(name, "forecast", settings | case, **(inputs or {}))

    def clean(self, method: str, variant: Variant) -> Job:
        return self._forecasts(f"{method}-{variant}", (method,), self.settings.seeds, variant)

    def noisy(self, noise: float) -> Job:
        return self._forecasts(f"noise{noise:g}", QUICK_METHODS, self.settings.sweep_seeds, noise=noise)

    def filtered(self, noise: float) -> Job:
        return self._forecasts(f"filtered-noise{noise:g}", ("filtered",), self.settings.seeds, noise=noise)

    def at_rho(self, rho: float) -> Job:
        return self._forecasts(f"rho{rho:g}", QUICK_METHODS, self.settings.sweep_seeds, rho=rho)

    def mathieu(self) -> Job:
        methods = ("reservoir", "polynomial", "filtered")
        return self._forecasts("mathieu", methods, self.settings.sweep_seeds, system="mathieu")

    def other_system(self, system: str, noise: float) -> Job:
        methods = ("reservoir", "polynomial", *(["filtered"] if noise else []))
        return self._forecasts(
            f"{system}-noise{noise:g}", methods, self.settings.sweep_seeds, system=system, noise=noise
        )

    def chain(self, inference: str) -> Job:
        """The hybrid on parameters inferred from sparse, noisy samples, and that inferred model alone."""
        inferred = self.inverse(inference, "tuned", self.settings.inverse.noise)
        methods, repeats = ("model", "hybrid"), inferred.settings["repeats"]
        return self._forecasts(f"chain-{inference}", methods, repeats, inputs={"inferred": inferred})

    def inverse(self, method: str, variant: Variant, noise: float) -> Job:
        repeats = self.settings.seeds if method == "shooting" else self.settings.sweep_seeds
        settings = self.settings.inverse.model_dump() | {"method": method, "variant": variant, "noise": noise}
        return self._job(f"inverse-{method}-{variant}-noise{noise:g}", "infer", settings | {"repeats": repeats})

    def forward(self, method: str, rho: float, horizon: float) -> Job:
        pinn = self.settings.forward_pinn
        settings = {
            "method": method,
            "rho": rho,
            "horizon": horizon,
            "steps": pinn.adam_steps if method == "pinn-whole" else pinn.iterations,
            "repeats": self.settings.sweep_seeds,
            "dt": self.settings.protocol.dt,
            "train_until": self.settings.protocol.train_until,
        }
        return self._job(f"{method}-rho{rho:g}-to{horizon:g}", "solve_forward", settings)

    def exponents(self) -> Job:
        cases = [["lorenz", rho] for rho in sorted({RHO, *self.settings.rhos})]
        cases += [[system, RHO] for system in OTHER_SYSTEMS]
        return Job("lorenz/lyapunov.nc", "jobs.lyapunov", {"cases": cases, "time": self.settings.lyapunov_time})
