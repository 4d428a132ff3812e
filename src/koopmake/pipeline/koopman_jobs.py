"""The jobs that simulate data, train Koopman models and score them."""

from koopmake.pde.settings import FAMILIES, Simulation
from koopmake.pipeline.catalogue import DRIFTS, MODELS, PAPER_RANKS, PROBLEMS
from koopmake.pipeline.config import Config, Study
from koopmake.pipeline.job import Job
from koopmake.pipeline.layers import Layer
from koopmake.pipeline.recipes import resolve_recipe


class KoopmanJobs:
    def __init__(self, config: Config, layers: list[Layer]) -> None:
        self.config, self._layers = config, layers
        self._models: dict[str, Job] = {}

    def _study(self, problem: str) -> Study:
        return getattr(self.config, PROBLEMS[problem].section)

    def data(self, problem: str, split: str) -> Job:
        details, sizes = PROBLEMS[problem], self._study(problem).data
        is_held_out = split in ("development", "test")
        simulation = Simulation(
            equation=details.equation,
            dt=details.dt,
            snapshots=details.snapshots,
            solver_step=sizes.solver_step,
            families=FAMILIES if is_held_out else details.families,
            trajectories=getattr(sizes, split),
        )
        stem = details.held_out if is_held_out else problem
        settings = simulation.model_dump(mode="json")
        return Job(f"data/{stem}-{split}.nc", "jobs.simulate", settings, seed=self.config.seeds.data)

    def model(self, name: str) -> Job:
        if name not in self._models:
            model = MODELS[name]
            inputs = {split: self.data(model.problem, split) for split in ("train", "validation")}
            if model.previous:
                inputs["previous"] = self.model(model.previous)
            settings = resolve_recipe(self._layers, name).model_dump(mode="json") | {"rank": model.rank}
            seed = self.config.seeds.training
            self._models[name] = Job(f"models/{name}.nc", "jobs.train", settings, inputs, seed, stored=True)
        return self._models[name]

    def score(self, model: str, split: str) -> Job:
        inputs = {"model": self.model(model), "data": self.data(MODELS[model].problem, split)}
        return Job(f"scores/{split}/{model}.nc", "jobs.score", {"every_term": split == "validation"}, inputs)

    def dmd(self, problem: str) -> Job:
        inputs = {split: self.data(problem, split) for split in ("train", "validation", "test")}
        # The baseline gets every symmetry of its equation, whatever the networks get.
        settings = {"ranks": list(PAPER_RANKS), "symmetries": ["shift"] if problem in DRIFTS else ["shift", "reflect"]}
        return Job(f"scores/dmd/{problem}.nc", "jobs.score_dmd", settings, inputs)
