CAPTIONS = read_yaml(Path(workflow.basedir) / "report/captions.yaml")


def caption_of(name):
    """A user's figures share a caption for each kind."""
    return CAPTIONS.get(name) or CAPTIONS["own-" + name.split("-")[-1]] | {"title": name}


rule compute_numbers:
    input:
        inputs_of("{kind}/{name}.nc"),
    output:
        FOLDER + "/{kind}/{name}.nc",
    log:
        FOLDER + "/logs/{kind}/{name}.nc.log",
    benchmark:
        FOLDER + "/benchmarks/{kind}/{name}.nc.tsv"
    wildcard_constraints:
        kind="figures|tables",
        name=names_of("figures/{name}.nc") + "|" + names_of("tables/{name}.nc"),
    resources:
        mem_mb=memory_of("{kind}/{name}.nc"),
        runtime=CLUSTER.other_minutes,
    params:
        spec=spec_of("{kind}/{name}.nc"),
    shell:
        RUN_JOB


rule draw_figure:
    input:
        inputs_of("figures/{name}.pdf"),
    output:
        report(
            FOLDER + "/figures/{name}.pdf",
            caption="../report/figure.rst",
            category=lambda wildcards: caption_of(wildcards.name)["group"],
            labels=lambda wildcards: {"figure": caption_of(wildcards.name)["title"]},
        ),
    log:
        FOLDER + "/logs/figures/{name}.pdf.log",
    benchmark:
        FOLDER + "/benchmarks/figures/{name}.pdf.tsv"
    wildcard_constraints:
        name=names_of("figures/{name}.pdf"),
    resources:
        mem_mb=memory_of("figures/{name}.pdf"),
        runtime=CLUSTER.other_minutes,
    params:
        spec=spec_of("figures/{name}.pdf"),
        caption=lambda wildcards: caption_of(wildcards.name)["text"],
        settings=lambda wildcards: plan.job(f"figures/{wildcards.name}.nc").settings_summary(),
    shell:
        RUN_JOB


rule write_table:
    input:
        inputs_of("tables/{name}.csv"),
    output:
        multiext(FOLDER + "/tables/{name}", ".csv", ".md"),
    log:
        FOLDER + "/logs/tables/{name}.csv.log",
    benchmark:
        FOLDER + "/benchmarks/tables/{name}.csv.tsv"
    wildcard_constraints:
        name=names_of("tables/{name}.csv"),
    resources:
        mem_mb=memory_of("tables/{name}.csv"),
        runtime=CLUSTER.other_minutes,
    params:
        spec=spec_of("tables/{name}.csv"),
    shell:
        RUN_JOB


rule publish_figure:
    input:
        multiext(FOLDER + "/figures/{name}", ".pdf", ".nc"),
    output:
        multiext("results/figures/{name}", ".pdf", ".nc"),
    wildcard_constraints:
        name=names_of("figures/{name}.pdf"),
    localrule: True
    params:
        spec=spec_of("figures/{name}.pdf"),
    shell:
        "{PYTHON} -m koopmake.jobs.publish results/figures {input:q}"


rule publish_table:
    input:
        multiext(FOLDER + "/tables/{name}", ".csv", ".md", ".nc"),
    output:
        multiext("results/tables/{name}", ".csv", ".md", ".nc"),
    wildcard_constraints:
        name=names_of("tables/{name}.csv"),
    localrule: True
    params:
        spec=spec_of("tables/{name}.csv"),
    shell:
        "{PYTHON} -m koopmake.jobs.publish results/tables {input:q}"


rule tabulate_cost:
    input:
        [f"{FOLDER}/{page}" for page in plan.pages()],
    output:
        multiext(FOLDER + "/tables/cost", ".csv", ".md"),
        multiext("results/tables/cost", ".csv", ".md"),
    localrule: True
    params:
        jobs=lambda wildcards: json.dumps(plan.all_digests()),
    shell:
        "{PYTHON} -m koopmake.jobs.cost {FOLDER:q} {params.jobs:q}"
