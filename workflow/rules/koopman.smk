rule simulate_data:
    input:
        inputs_of("data/{name}.nc"),
    output:
        FOLDER + "/data/{name}.nc",
    log:
        FOLDER + "/logs/data/{name}.log",
    benchmark:
        FOLDER + "/benchmarks/data/{name}.nc.tsv"
    wildcard_constraints:
        name=names_of("data/{name}.nc"),
    resources:
        mem_mb=memory_of("data/{name}.nc"),
        runtime=CLUSTER.other_minutes,
    params:
        spec=spec_of("data/{name}.nc"),
    shell:
        RUN_JOB


rule train_model:
    input:
        inputs_of("models/{name}.nc"),
    output:
        FOLDER + "/models/{name}.nc",
    log:
        FOLDER + "/logs/models/{name}.log",
    benchmark:
        FOLDER + "/benchmarks/models/{name}.nc.tsv"
    wildcard_constraints:
        name=names_of("models/{name}.nc"),
    priority: 1
    resources:
        mem_mb=memory_of("models/{name}.nc"),
        runtime=CLUSTER.training_minutes,
        local_gpu=1 if LOCAL_GPUS else 0,
    params:
        spec=spec_of("models/{name}.nc"),
    shell:
        RUN_JOB


rule score_model:
    input:
        inputs_of("scores/{split}/{name}.nc"),
    output:
        FOLDER + "/scores/{split}/{name}.nc",
    log:
        FOLDER + "/logs/scores/{split}/{name}.log",
    benchmark:
        FOLDER + "/benchmarks/scores/{split}/{name}.nc.tsv"
    wildcard_constraints:
        split="validation|development|test",
        name=names_of("models/{name}.nc"),
    resources:
        mem_mb=memory_of("scores/{split}/{name}.nc"),
        runtime=CLUSTER.other_minutes,
    params:
        spec=spec_of("scores/{split}/{name}.nc"),
    shell:
        RUN_JOB


rule score_dmd:
    input:
        inputs_of("scores/dmd/{name}.nc"),
    output:
        FOLDER + "/scores/dmd/{name}.nc",
    log:
        FOLDER + "/logs/scores/dmd/{name}.log",
    benchmark:
        FOLDER + "/benchmarks/scores/dmd/{name}.nc.tsv"
    wildcard_constraints:
        name=names_of("scores/dmd/{name}.nc"),
    resources:
        mem_mb=memory_of("scores/dmd/{name}.nc"),
        runtime=CLUSTER.other_minutes,
    params:
        spec=spec_of("scores/dmd/{name}.nc"),
    shell:
        RUN_JOB
