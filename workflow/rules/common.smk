import re
import shlex

FOLDER = plan.folder
RUN_JOB = shlex.quote(sys.executable) + " -m koopmake.jobs {params.spec:q} {log:q}"


def inputs_of(pattern):
    return lambda wildcards: plan.job(pattern.format(**wildcards)).input_paths(plan.preset).values()


def spec_of(pattern):
    return lambda wildcards: plan.job(pattern.format(**wildcards)).spec(plan.preset)


def names_of(pattern):
    return "|".join(map(re.escape, plan.names(pattern)))
