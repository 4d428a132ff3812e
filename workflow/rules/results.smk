FIGURES = {result.name: result for result in plan.results if result.drawing}
TABLES = {result.name: result for result in plan.results if not result.drawing}
TOPIC = {result.name: topic for topic, results in plan.topics.items() for result in results}


def figure_of(wildcards):
    return FIGURES[Path(wildcards.path).name]


# `use rule` cannot take a computed name.
for result in plan.results:
    verb = "compute" if result.drawing else "tabulate"
    job_rule(f"{verb}_{result.name}", repeated(re.escape(result.numbers_path.removesuffix(".nc")), first=1), ".nc.log")


use rule run_job as draw_figure with:
    input:
        FOLDER + "/{path}.nc",
    output:
        report(
            FOLDER + "/{path}.pdf",
            caption="../report/figure.rst",
            category=lambda wildcards: TOPIC[figure_of(wildcards).name],
            labels=lambda wildcards: {"figure": figure_of(wildcards).title or figure_of(wildcards).name},
        ),
    log:
        FOLDER + "/logs/{path}.pdf.log",
    benchmark:
        FOLDER + "/benchmarks/{path}.pdf.tsv"
    wildcard_constraints:
        path="figures/" + one_of(FIGURES),
    params:
        spec=spec_of(".pdf"),
        caption=lambda wildcards: figure_of(wildcards).caption,
        settings=lambda wildcards: plan.settings_summary(figure_of(wildcards).numbers_path),


use rule run_job as draw_image with:
    input:
        FOLDER + "/{path}.nc",
    output:
        FOLDER + "/{path}.{kind}",
    log:
        FOLDER + "/logs/{path}.{kind}.log",
    benchmark:
        FOLDER + "/benchmarks/{path}.{kind}.tsv"
    wildcard_constraints:
        path="figures/" + one_of(FIGURES),
        kind="png|svg",
    params:
        spec=spec_of(".{kind}"),


use rule run_job as write_table with:
    input:
        FOLDER + "/{path}.nc",
    output:
        multiext(FOLDER + "/{path}", ".csv", ".md"),
    log:
        FOLDER + "/logs/{path}.csv.log",
    benchmark:
        FOLDER + "/benchmarks/{path}.csv.tsv"
    wildcard_constraints:
        path="tables/" + one_of(TABLES),
    params:
        spec=spec_of(".csv"),


rule publish_figure:
    input:
        multiext(FOLDER + "/figures/{name}", ".pdf", ".nc"),
    output:
        multiext("results/figures/{name}", ".pdf", ".nc"),
    wildcard_constraints:
        name=one_of(FIGURES),
    localrule: True
    params:
        spec=lambda wildcards: plan.spec(FIGURES[wildcards.name].page_path),
    shell:
        "{sys.executable:q} -m koopmake.pipeline.publishing copy {output[0]:q} {input:q}"


use rule publish_figure as publish_image with:
    input:
        FOLDER + "/figures/{name}.{kind}",
    output:
        "results/figures/{name}.{kind}",
    wildcard_constraints:
        name=one_of(FIGURES),
        kind="png|svg",
    params:
        spec=lambda wildcards: plan.spec(f"figures/{wildcards.name}.{wildcards.kind}"),


use rule publish_figure as publish_table with:
    input:
        multiext(FOLDER + "/tables/{name}", ".csv", ".md", ".nc"),
    output:
        multiext("results/tables/{name}", ".csv", ".md", ".nc"),
    wildcard_constraints:
        name=one_of(TABLES),
    params:
        spec=lambda wildcards: plan.spec(TABLES[wildcards.name].page_path),


for name in TOPIC:

    rule:
        name:
            name
        input:
            published(plan.named(name)),


rule tabulate_cost:
    input:
        [f"{FOLDER}/{result.page_path}" for result in plan.results],
    output:
        multiext(FOLDER + "/tables/cost", ".csv", ".md"),
        multiext("results/tables/cost", ".csv", ".md"),
    localrule: True
    params:
        jobs=lambda wildcards: json.dumps(plan.all_digests()),
        built=FOLDER,
    shell:
        "{sys.executable:q} -m koopmake.pipeline.publishing cost {params.built:q} {params.jobs:q} {output:q}"


rule keep_rank_sweep:
    """With --config sweep_ranks=all: the gallery's curve of every rank, and what it cost."""
    input:
        multiext(FOLDER + "/figures/fig14", ".png", ".nc"),
    localrule: True
    params:
        jobs=lambda wildcards: json.dumps(plan.all_digests("fig14")),
        built=FOLDER,
        folder="results/reference/rank_sweep",
    shell:
        "{sys.executable:q} -m koopmake.pipeline.publishing copy {params.folder}/fig14.png {input:q} && "
        "{sys.executable:q} -m koopmake.pipeline.publishing cost {params.built:q} {params.jobs:q} {params.folder}/cost.csv"
