"""From a configuration to every job and result that it can build."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from koopmake.koopman.settings import EQUIVARIANT, LIFTED
from koopmake.pipeline.graph import Graph
from koopmake.pipeline.job import makers_of
from koopmake.pipeline.layers import ConfigLayer, read_layers, read_yaml
from koopmake.settings import merged
from koopmake.studies import claims
from koopmake.studies.beyond import accuracy, fields
from koopmake.studies.config import Config, check_overrides
from koopmake.studies.lorenz import forecaster_results, pinn_results
from koopmake.studies.lorenz.jobs import lorenz_jobs
from koopmake.studies.own.entries import own_entries
from koopmake.studies.paper import burgers, diagrams, heat, identity, ks
from koopmake.studies.paper.jobs import koopman_makers
from koopmake.studies.result import Result

Topic = Callable[[Config, dict[str, Any]], list[Result]]
"""Its results, from the configuration and the published numbers."""

TOPICS: dict[str, Topic] = {
    "Koopman autoencoders": diagrams.results,
    "Learning the identity": identity.results,
    "Heat equation": heat.results,
    "Burgers equation": burgers.results,
    "Kuramoto-Sivashinsky equation": ks.results,
    "Lorenz-63": forecaster_results.results,
    "Lorenz-63 by PINNs": pinn_results.results,
    "Beyond the paper": accuracy.results,
    "Fields in two dimensions": fields.results,
    "Claims": claims.results,
}


class Plan(Graph):
    """Making a plan checks the whole configuration, before any job starts."""

    def __init__(self, shipped_config: Path, overrides: ConfigLayer, own_config: Path | None = None) -> None:
        recipes = {"equivariant": EQUIVARIANT.model_dump(), "best": LIFTED.model_dump()}
        layers = [recipes, *read_layers(shipped_config, overrides, own_config)]
        self.config = config = Config.checked(merged(*layers))
        check_overrides(layers)
        published = read_yaml(shipped_config / "published.yaml")
        own_makers, self.own_results = own_entries(config)
        self.topics = {topic: results(config, published) for topic, results in TOPICS.items()}
        self.topics["Your own data"] = self.own_results
        self.results = [result for results in self.topics.values() for result in results]
        jobs = [*lorenz_jobs(config), *fields.jobs(config), *(job for result in self.results for job in result.jobs())]
        super().__init__(
            config.preset, koopman_makers(config, layers) | own_makers | makers_of(jobs), config.seeds.repeats
        )

    def named(self, name: str | None) -> list[Result]:
        """A figure and a table may share a name. None gives every result."""
        return [result for result in self.results if name in (None, result.name)]

    def numbers_digests(self, name: str | None) -> dict[str, str]:
        return {result.numbers_path: self.digest(result.numbers_path) for result in self.named(name)}

    def all_digests(self, name: str | None = None) -> dict[str, str]:
        """Of every job behind the figures and tables."""
        outputs = {output for result in self.named(name) for output in self.ancestry(result.page_path)}
        return {output: self.digest(output) for output in sorted(outputs)}
