"""One step of the workflow, and the digest that decides whether its output is current."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from koopmake.fingerprint import code_fingerprint, digest_of


@dataclass(frozen=True, eq=False)
class Job:
    output: str
    """The path under results/<preset>/."""
    module: str
    """The module of this package whose `run(task)` does the work."""
    settings: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, "Job"] = field(default_factory=dict)
    seed: int | None = None
    plugin: str | None = None
    """A second module, which `module` is handed instead of importing it."""
    stored: bool = False
    """Whether the result is kept in the store, so that it is never computed twice."""

    @cached_property
    def code(self) -> str:
        return code_fingerprint(*(f"koopmake.{module}" for module in (self.module, self.plugin) if module))

    @cached_property
    def digest(self) -> str:
        inputs = {role: job.digest for role, job in self.inputs.items()}
        return digest_of([self.output, self.settings, self.seed, self.code, inputs])

    def ancestry(self) -> dict[str, "Job"]:
        """This job and all that it depends on, by output."""
        found = {self.output: self}
        for job in self.inputs.values():
            found |= job.ancestry()
        return found

    def settings_summary(self) -> str:
        """A line for this job and each one behind it that has a seed, as those are where the settings act."""
        seeded = {output: job for output, job in sorted(self.ancestry().items()) if job.seed is not None}
        return "\n".join(f"{output}: {json.dumps(job.settings | {'seed': job.seed})}" for output, job in seeded.items())

    def input_paths(self, preset: str) -> dict[str, str]:
        return {role: f"results/{preset}/{job.output}" for role, job in self.inputs.items()}

    def spec(self, preset: str) -> str:
        """All that the job knows. It is the rule's one parameter, so Snakemake reruns the rule when it changes."""
        spec = {
            "name": PurePosixPath(self.output).stem,
            "preset": preset,
            "inputs": self.input_paths(preset),
            "input_digests": {role: job.digest for role, job in self.inputs.items()},
            "code": self.code,
            "digest": self.digest,
        }
        own = {key: getattr(self, key) for key in ("output", "module", "plugin", "settings", "seed", "stored")}
        return json.dumps(spec | own, sort_keys=True)
