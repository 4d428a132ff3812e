# These rules declare no output: Snakemake would delete the report of a failing check, and skip a repeated one.
for result in [None, *plan.figures, *(table for table in plan.tables if table not in plan.figures)]:
    for action in ("check", "renew_reference"):

        rule:
            name:
                f"{action}_{result}" if result else action
            input:
                [f"results/{page}" for page in plan.pages(result)],
            localrule: True
            params:
                action=action,
                only=result or "",
                digests=lambda wildcards, only=result: json.dumps(plan.numbers_digests(only)),
            shell:
                "{PYTHON} -m koopmake.jobs.reference {params.action} {plan.preset:q} {params.digests:q} {params.only}"
