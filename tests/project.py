"""A throw-away copy of the project, in which tests run the real workflow and edit the source."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from koopmake.studies.plan import Plan

ROOT = Path(__file__).parents[1]


def plan(**overrides):
    return Plan(ROOT / "config", overrides)


def install(source, folder):
    """Install the package alone, and give the words that run that copy's command with this environment's libraries."""
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder, source], check=True
    )
    return ["env", f"PYTHONPATH={folder}", sys.executable, folder / "bin/koopmake"]


def wait_until(condition):
    """The limit only keeps a broken test from hanging."""
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.1)
    raise TimeoutError(condition)


@dataclass
class Project:
    root: Path

    @classmethod
    def fresh(cls, root):
        for folder in ("src", "config", "workflow", "examples"):
            shutil.copytree(ROOT / folder, root / folder)
        return cls(root)

    def copy(self, root):
        shutil.copytree(self.root, root)
        return Project(root)

    @property
    def smoke(self):
        return self.root / "results/smoke"

    def start(self, *arguments, config=(), cores=2, preset="smoke", prefix=(), stdout=subprocess.PIPE, **options):
        limit = ["--cores", str(cores)] if cores else []
        command = [*prefix, sys.executable, "-m", "snakemake", *arguments, *limit]
        return subprocess.Popen(
            [*command, "--config", f"preset={preset}", *config],
            cwd=self.root,
            env=os.environ | {"PYTHONPATH": str(self.root / "src")},
            text=True,
            stdout=stdout,
            stderr=subprocess.STDOUT,
            **options,
        )

    def snakemake(self, *arguments, succeeds=True, **options):
        process = self.start(*arguments, **options)
        output, _ = process.communicate()
        assert (process.returncode == 0) == succeeds, output[-5000:]
        return output

    def rebuilt(self, *arguments, **options):
        """Run, and give the outputs of the jobs that ran."""
        lines = re.findall(r"^    output: (.*)$", self.snakemake(*arguments, **options), re.MULTILINE)
        return {path.removeprefix("results/smoke/") for line in lines for path in line.split(", ")}

    def trained(self, *arguments, **options):
        """Run, and give the models that took a training step."""
        return set(re.findall(r"^(\S+): +\d+%, step", self.snakemake(*arguments, **options), re.MULTILINE))

    def set_trap(self, **order):
        """See trap.py."""
        (self.root / "trap").write_text(json.dumps(order))
        shutil.copy(ROOT / "tests/trap.py", self.root / "src/sitecustomize.py")

    def edit(self, path, old, new):
        file = self.root / path
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))
