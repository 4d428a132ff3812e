import json
import re
import shlex

from koopmake.gpus import usable_gpus

FOLDER = plan.folder
CLUSTER = plan.config.cluster
# These two are filled in when a job runs, so a rule's code is the same everywhere and moving rebuilds nothing.
PYTHON = shlex.quote(sys.executable)
PLACE = "submitted" if workflow.remote_exec else "local"
RUN_JOB = "{PYTHON} -m koopmake.jobs {params.spec:q} {log:q} {PLACE}"

LOCAL_GPUS = len(usable_gpus()) if workflow.local_exec and not workflow.remote_exec else 0
if LOCAL_GPUS:
    workflow.register_resource("local_gpu", LOCAL_GPUS)


def inputs_of(pattern):
    return lambda wildcards: plan.job(pattern.format(**wildcards)).input_paths(plan.preset).values()


def spec_of(pattern):
    return lambda wildcards: plan.job(pattern.format(**wildcards)).spec(plan.preset)


def memory_of(pattern):
    return lambda wildcards: plan.memory_mb(pattern.format(**wildcards))


def names_of(pattern):
    return "|".join(map(re.escape, plan.names(pattern)))
