rule compute_numbers:
    input:
        inputs_of("figures/{name}.nc"),
    output:
        FOLDER + "/figures/{name}.nc",
    log:
        FOLDER + "/logs/figures/{name}.nc.log",
    benchmark:
        FOLDER + "/benchmarks/figures/{name}.nc.tsv"
    wildcard_constraints:
        name=names_of("figures/{name}.nc"),
    params:
        spec=spec_of("figures/{name}.nc"),
    shell:
        RUN_JOB


rule draw_figure:
    input:
        inputs_of("figures/{name}.pdf"),
    output:
        FOLDER + "/figures/{name}.pdf",
    log:
        FOLDER + "/logs/figures/{name}.pdf.log",
    benchmark:
        FOLDER + "/benchmarks/figures/{name}.pdf.tsv"
    wildcard_constraints:
        name=names_of("figures/{name}.pdf"),
    params:
        spec=spec_of("figures/{name}.pdf"),
    shell:
        RUN_JOB


rule publish_figure:
    input:
        multiext(FOLDER + "/figures/{name}", ".pdf", ".nc"),
    output:
        multiext("results/figures/{name}", ".pdf", ".nc"),
    localrule: True
    wildcard_constraints:
        name=names_of("figures/{name}.pdf"),
    params:
        spec=spec_of("figures/{name}.pdf"),
    run:
        copy_whole(input, output)
