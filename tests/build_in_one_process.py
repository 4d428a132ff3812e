"""Run the smoke preset's jobs in one process, all but the last few.

Under Snakemake each would spend most of its time importing JAX, and the tests of Fig 18 cover that route.
"""

import gc
import json
from pathlib import Path

from koopmake.pipeline.runner import run_job
from koopmake.studies.plan import Plan


def build(output):
    if not Path(plan.folder, output).exists():
        for source in plan.sources(output):
            build(source)
        run_job(json.loads(plan.spec(output)), is_submitted=False)


gc.set_threshold(200_000)
plan = Plan(Path("config"), {"preset": "smoke"})
for result in plan.results:
    is_left_to_snakemake = result.name == "fig18" or not result.drawing
    build(result.numbers_path if is_left_to_snakemake else result.page_path)
