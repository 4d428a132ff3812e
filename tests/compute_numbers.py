"""Run the smoke preset's missing jobs, up to the numbers, in one process.

Under Snakemake each would spend most of its time importing JAX, and the tests of Fig 18 cover that route.
"""

import json
from pathlib import Path

from koopmake.jobs.runner import run_job
from koopmake.pipeline.plan import Plan


def build(job):
    if not Path("results/smoke", job.output).exists():
        for source in job.inputs.values():
            build(source)
        run_job(json.loads(job.spec("smoke")), is_training=False, is_submitted=False)


plan = Plan(Path("config"), {"preset": "smoke"})
for page in plan.pages():
    build(plan.job(page).inputs["numbers"])
