"""The targets that an entry of the config's `own` section gives."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from koopmake.errors import KoopmakeError
from koopmake.files import content_hash
from koopmake.fitting.settings import LARGEST_RANK, Fitting
from koopmake.pipeline.config import OwnEntry, Seeds
from koopmake.pipeline.job import Job
from koopmake.pipeline.results import Figure


class OwnResults:
    def __init__(self, name: str, entry: OwnEntry, seeds: Seeds) -> None:
        self.name, self._entry = name, entry
        self._seed = entry.seed if "seed" in entry.model_fields_set else seeds.training
        self.data: dict[str, Job] = {}
        self._source = {}
        if entry.simulate:
            settings = entry.simulate.model_dump(mode="json")
            self.data["data"] = Job(f"data/{name}.nc", "jobs.simulate_own", settings, seed=seeds.data)
        elif (path := Path(entry.file or "").expanduser()).is_file():
            self._source = {"file": str(path), "sha256": content_hash(path), "bytes": path.stat().st_size}
        else:
            raise KoopmakeError(f"Bad settings:\n  own.{name}.file: there is no file {path}, seen from {Path.cwd()}.")

    def _model(self, name: str, rank: int | None) -> Job:
        fitting = self._entry.model_dump(mode="json", include=set(Fitting.model_fields) - {"seed"}) | {"rank": rank}
        return Job(f"models/{name}.nc", "jobs.fit", self._source | {"fit": fitting}, self.data, self._seed, stored=True)

    def models(self) -> dict[str, Callable[[], Job]]:
        """By output. Every rank can be a target, so each job is made on demand."""
        ranks = {self.name: self._entry.rank} | {f"{self.name}-r{rank}": rank for rank in range(1, LARGEST_RANK + 1)}
        return {f"models/{name}.nc": partial(self._model, name, rank) for name, rank in ranks.items()}

    def figures(self) -> dict[str, Figure]:
        report = {"model": self._model(self.name, self._entry.rank)}
        figures = {f"{self.name}-report": Figure("report", "report", report, {})}
        if self._entry.architecture != "equivariant":
            sweep = {str(rank): self._model(f"{self.name}-r{rank}", rank) for rank in self._entry.ranks}
            figures[f"{self.name}-ranks"] = Figure("own_ranks", "own_ranks", sweep, {})
        return figures
