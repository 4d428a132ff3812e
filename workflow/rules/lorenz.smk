rule run_lorenz_experiment:
    input:
        inputs_of("lorenz/{name}.nc"),
    output:
        FOLDER + "/lorenz/{name}.nc",
    log:
        FOLDER + "/logs/lorenz/{name}.log",
    benchmark:
        FOLDER + "/benchmarks/lorenz/{name}.nc.tsv"
    wildcard_constraints:
        name=names_of("lorenz/{name}.nc"),
    resources:
        mem_mb=memory_of("lorenz/{name}.nc"),
        runtime=CLUSTER.other_minutes,
    params:
        spec=spec_of("lorenz/{name}.nc"),
    shell:
        RUN_JOB
