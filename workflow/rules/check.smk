# These rules declare no output: Snakemake would delete the report of a failing check, and skip a repeated one.
for result in [None, *TOPIC]:
    for action in ("check", "renew_reference"):

        rule:
            name:
                f"{action}_{result}" if result else action
            input:
                published(plan.named(result)),
            localrule: True
            params:
                action=action,
                preset=plan.preset,
                only=result or "",
                digests=lambda wildcards, only=result: json.dumps(plan.numbers_digests(only)),
            shell:
                "{sys.executable:q} -m koopmake.diff.reference {params.action} {params.preset:q} {params.digests:q} {params.only}"
