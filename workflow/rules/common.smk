import json
import re

from koopmake.pipeline.process import usable_gpus

FOLDER = plan.folder
CLUSTER = plan.config.cluster

LOCAL_GPUS = len(usable_gpus()) if workflow.local_exec and not workflow.remote_exec else 0
if LOCAL_GPUS:
    workflow.register_resource("local_gpu", LOCAL_GPUS)


def one_of(names):
    return "(?:" + "|".join(map(re.escape, names)) + ")"


def within(folder, like=".*"):
    """The paths that the plan can build there, so that a mistyped target has no rule."""
    return folder + "/" + one_of(name for name in plan.names(folder) if re.fullmatch(like, name))


def repeated(paths, first=2):
    """With those of the later seeds, which stand under repeat2/ and so on."""
    return one_of(["", *(f"repeat{repeat}/" for repeat in range(first, plan.repeats + 1))]) + paths


def published(results):
    return [f"results/{result.page_path}" for result in results]


def spec_of(suffix):
    return lambda wildcards: plan.spec(wildcards.path + suffix.format(**wildcards))


def memory_mb(wildcards, attempt):
    return plan.memory_mb(wildcards.path + ".nc", attempt)


def job_rule(name, paths, log_ending=".log"):
    """The one pattern of the rules that compute. A job's inputs, settings and code come from the plan.

    A command is filled in when its job runs, so moving rebuilds nothing. In a module it sees only Snakemake's own names.
    """

    rule:
        name:
            name
        input:
            lambda wildcards: [f"{FOLDER}/{source}" for source in plan.sources(wildcards.path + ".nc")],
        output:
            FOLDER + "/{path}.nc",
        log:
            FOLDER + "/logs/{path}" + log_ending,
        benchmark:
            FOLDER + "/benchmarks/{path}.nc.tsv"
        wildcard_constraints:
            path=paths,
        resources:
            mem_mb=memory_mb,
            runtime=CLUSTER.other_minutes,
            gpu=0,
        params:
            spec=spec_of(".nc"),
        shell:
            "{sys.executable:q} -m koopmake.pipeline.runner {params.spec:q} {log:q} "
            "{workflow.remote_exec} {resources.gpu}"


# The rules of the other files inherit from this one, which itself matches no path.
job_rule("run_job", paths="(?!)")
