"""Run the smoke preset's jobs in one process, all but the last few.

Under Snakemake each would spend most of its time importing JAX, and the tests of Fig 18 cover that route.
"""

import gc
import json
from pathlib import Path

from koopmake.jobs.runner import run_job
from koopmake.pipeline.plan import Plan


def build(job):
    if not Path("results/smoke", job.output).exists():
        for source in job.inputs.values():
            build(source)
        run_job(json.loads(job.spec("smoke")), is_training=False, is_submitted=False)


gc.set_threshold(200_000)
plan = Plan(Path("config"), {"preset": "smoke"})
for page in plan.pages():
    is_left_to_snakemake = page.startswith(("tables/", "figures/fig18"))
    build(plan.job(page).inputs["numbers"] if is_left_to_snakemake else plan.job(page))
