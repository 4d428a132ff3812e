"""The workflow's view of a configuration: for each file that can be built, its job."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from koopmake.koopman.recipes import EQUIVARIANT
from koopmake.pde.settings import POINTS
from koopmake.pipeline.beyond_results import beyond_figures, beyond_tables
from koopmake.pipeline.catalogue import MODELS, PROBLEMS, SPLITS
from koopmake.pipeline.config import Config
from koopmake.pipeline.job import Job
from koopmake.pipeline.koopman_jobs import KoopmanJobs
from koopmake.pipeline.layers import Layer, merged, read_layers, read_yaml
from koopmake.pipeline.lorenz_jobs import LorenzJobs
from koopmake.pipeline.own_results import OwnResults
from koopmake.pipeline.paper_results import homotopy_table, paper_evidence, paper_figures
from koopmake.pipeline.recipes import check_overrides
from koopmake.pipeline.results import Figure
from koopmake.pipeline.slides_results import slides_evidence, slides_figures, slides_tables

WORKING_MB = 2500
FIT_COPIES = 4


class Plan:
    """Making a plan checks the whole configuration, before any job starts."""

    def __init__(self, shipped_config: Path, overrides: Layer) -> None:
        layers = [{"equivariant": EQUIVARIANT.model_dump()}, *read_layers(shipped_config, overrides)]
        self.config = Config.checked(merged(*layers))
        check_overrides(layers)
        self.preset = self.config.preset
        self.folder = f"results/{self.preset}"
        koopman = KoopmanJobs(self.config, layers)
        published = read_yaml(shipped_config / "published.yaml")
        lorenz = LorenzJobs(self.config.lorenz, self.config.seeds)
        self.figures = paper_figures(koopman, published["koopman"]) | slides_figures(lorenz, published["lorenz"])
        self.tables = {"homotopy": homotopy_table(koopman, published["koopman"])}
        self.tables |= slides_tables(lorenz, published["lorenz"])
        self.tables |= beyond_tables(koopman, published["koopman"])
        claimed = list(self.figures)
        self.figures |= beyond_figures(koopman, self.tables)

        # Thousands of models can be targets, so their jobs are made on demand.
        self._makers: dict[str, Callable[[], Job]] = {}
        for problem in PROBLEMS:
            self._add(koopman.dmd(problem), *(koopman.data(problem, split) for split in SPLITS))
        for model in MODELS:
            self._makers[f"models/{model}.nc"] = partial(koopman.model, model)
            for split in SPLITS[1:]:
                self._makers[f"scores/{split}/{model}.nc"] = partial(koopman.score, model, split)
        self.own_figures: dict[str, Figure] = {}
        for name, entry in self.config.own.items():
            own = OwnResults(name, entry, self.config.seeds)
            self._add(*own.data.values())
            self._makers |= own.models()
            self.own_figures |= own.figures()
        self.figures |= self.own_figures
        for name, figure in self.figures.items():
            numbers = figure.numbers_job(name)
            drawing = f"figures.drawings.{figure.drawing}"
            self._add(numbers, Job(f"figures/{name}.pdf", "jobs.draw", {}, {"numbers": numbers}, plugin=drawing))
        evidence = {name: self.job(f"figures/{name}.nc") for name in claimed}
        evidence |= {name: job for name, job in self.tables.items() if not name.startswith("beyond")}
        evidence |= paper_evidence(koopman) | slides_evidence(lorenz)
        self.tables["claims"] = Job("tables/claims.nc", "tables.claims.table", published, evidence)
        for name, numbers in self.tables.items():
            self._add(numbers, Job(f"tables/{name}.csv", "jobs.tabulate", {}, {"numbers": numbers}))

    def _add(self, *jobs: Job) -> None:
        for job in jobs:
            if job.output not in self._makers:
                self._makers[job.output] = partial(lambda made: made, job)
                self._add(*job.inputs.values())

    def job(self, output: str) -> Job:
        """The job that makes `output`, a path under the preset's folder."""
        return self._makers[output]()

    def memory_mb(self, output: str) -> int:
        """A job's data sets, which only simulation streams, and room to work in."""
        job = self.job(output)
        sets = [source.settings for source in job.inputs.values() if source.module.startswith("jobs.simulate")]
        sizes = [
            data["trajectories"] * data["snapshots"] * data.get("points", POINTS) ** data.get("dimensions", 1)
            for data in sets
        ]
        copies = FIT_COPIES if job.module == "jobs.fit" else 1
        return WORKING_MB + copies * (4 * sum(sizes) + job.settings.get("bytes", 0)) // 10**6

    def pages(self, only: str | None = None) -> list[str]:
        """Every figure and table, or those called `only`."""
        pages = [*(f"figures/{name}.pdf" for name in self.figures), *(f"tables/{name}.csv" for name in self.tables)]
        return [page for page in pages if only in (None, Path(page).stem)]

    def numbers_digests(self, only: str | None = None) -> dict[str, str]:
        numbers = [self.job(page).inputs["numbers"] for page in self.pages(only)]
        return {job.output: job.digest for job in numbers}

    def all_digests(self) -> dict[str, str]:
        """Of every job behind the figures and tables."""
        jobs = {output: job for page in self.pages() for output, job in self.job(page).ancestry().items()}
        return {output: jobs[output].digest for output in sorted(jobs)}

    def names(self, pattern: str) -> list[str]:
        """What {name} can be in a pattern such as models/{name}.nc."""
        before, after = pattern.split("{name}")
        fits = re.compile(f"{re.escape(before)}([^/]+){re.escape(after)}").fullmatch
        return [match[1] for match in map(fits, self._makers) if match]
