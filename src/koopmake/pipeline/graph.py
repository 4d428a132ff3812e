"""Every job that can be built, joined by their paths, with the digests that decide whether an output is current."""

import dataclasses
import json
import re
from functools import cache
from pathlib import PurePosixPath
from typing import Any, cast

from koopmake.pipeline.job import Files, Job, Makers, Task, moved, paths_in
from koopmake.storage.fingerprint import code_fingerprint, digest_of, words_in

WORKING_MB = 2500


def _as_json(value: Any, **options: Any) -> str:
    """Snakemake's report puts a rule's parameters into a script as they are, where "</script>" would end it."""
    return json.dumps(value, **options).replace("<", "\\u003c")


def _address(function: Any) -> str | None:
    return function and f"{function.__module__}:{function.__qualname__}"


class Graph:
    """Repeat N of a job has its path under repeatN/, and the job that it would have with N - 1 added to the seed."""

    def __init__(self, preset: str, makers: Makers, repeats: int) -> None:
        self.preset, self.folder, self.repeats = preset, f"results/{preset}", repeats
        self._makers = makers
        self._declared = cache(lambda output: makers[output]())
        self._varies = cache(self._has_training_seed)
        self.job = cache(self._job)
        self.digest = cache(self._digest)
        self.ancestry = cache(self._ancestry)
        self._words = cache(self._find_words)

    def _job(self, output: str) -> Job:
        if match := re.fullmatch(r"repeat(\d+)/(.+)", output):
            return self._in_repeat(self._declared(match[2]), int(match[1]))
        job = self._declared(output)
        if not (job.combine and self.repeats > 1 and self._varies(output)):
            return job
        repeats = Files(f"repeat{{repeat}}/{output}", repeat=range(1, self.repeats + 1))
        return Job(output, job.combine, {"repeats": repeats}, attrs=job.attrs)

    def _has_training_seed(self, output: str) -> bool:
        job = self._declared(output)
        return job.is_repeated or any(self._varies(path) for files in job.inputs.values() for path in paths_in(files))

    def _in_repeat(self, job: Job, repeat: int) -> Job:
        def move(path: str) -> str:
            is_apart = self._varies(path) and (repeat > 1 or self._declared(path).combine)
            return f"repeat{repeat}/{path}" if is_apart else path

        seed = cast(int, job.seed) + repeat - 1 if job.is_repeated else job.seed
        return dataclasses.replace(
            job, inputs={role: moved(files, move) for role, files in job.inputs.items()}, seed=seed
        )

    def names(self, folder: str) -> list[str]:
        """The stems of the netCDF files that can be built there."""
        found = map(re.compile(rf"{folder}/([^/]+)\.nc").fullmatch, self._makers)
        return [match[1] for match in found if match]

    def sources(self, output: str) -> list[str]:
        return list(dict.fromkeys(path for files in self.job(output).inputs.values() for path in paths_in(files)))

    def _ancestry(self, output: str) -> frozenset[str]:
        """The output, and all that it depends on."""
        return frozenset([output]).union(*map(self.ancestry, self.sources(output)))

    def _find_words(self, output: str) -> frozenset[str]:
        """A job that reads a model runs the code of that model's kind, so its inputs' settings count too."""
        return words_in(self.job(output).settings).union(*map(self._words, self.sources(output)))

    def code(self, output: str) -> str:
        job = self.job(output)
        return code_fingerprint(tuple(filter(None, (job.run, job.drawing, Task))), self._words(output))

    def _dimensions(self, output: str) -> dict[str, Any]:
        # As pairs, whose order survives sorted JSON.
        inputs = self.job(output).inputs.items()
        return {role: list(files.dimensions.items()) for role, files in inputs if isinstance(files, Files)}

    def _digest(self, output: str) -> str:
        job = self.job(output)
        inputs = {role: list(map(self.digest, paths_in(files))) for role, files in job.inputs.items()}
        parts = [job.output, job.settings | job.attrs, job.seed, self.code(output), inputs, self._dimensions(output)]
        return digest_of(parts)

    def spec(self, output: str) -> str:
        """All that the job knows. It is the rule's one parameter, so Snakemake reruns the rule when it changes."""
        job = self.job(output)
        spec = {
            "name": PurePosixPath(output).stem,
            "preset": self.preset,
            "path": output,
            "run": _address(job.run),
            "drawing": _address(job.drawing),
            "inputs": {role: paths_in(files) for role, files in job.inputs.items()},
            "dimensions": self._dimensions(output),
            "input_digests": {path: self.digest(path) for path in self.sources(output)},
            "code": self.code(output),
            "digest": self.digest(output),
        }
        own = {key: getattr(job, key) for key in ("output", "settings", "seed", "attrs", "is_stored", "is_training")}
        return _as_json(spec | own, sort_keys=True)

    def memory_mb(self, output: str, attempt: int = 1) -> int:
        """Each retry asks for half as much again as the first attempt, in case that was what it lacked."""
        data = sum(self.job(source).output_bytes for source in self.sources(output))
        return (WORKING_MB + (data + self.job(output).working_bytes) // 10**6) * (attempt + 1) // 2

    def settings_summary(self, output: str) -> str:
        """A line for this job and each one behind it that has a seed, as those are where the settings act."""
        seeded = [job for job in map(self.job, sorted(self.ancestry(output))) if job.seed is not None]
        return "\n".join(f"{job.output}: {_as_json(job.settings | {'seed': job.seed})}" for job in seeded)
