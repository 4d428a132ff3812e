use rule run_job as simulate_data with:
    wildcard_constraints:
        path=within("data"),


# Each link of a homotopy chain has the one before it among its inputs.
use rule run_job as train_model with:
    wildcard_constraints:
        path=repeated(within("models")),
    priority: 1
    resources:
        mem_mb=memory_mb,
        runtime=CLUSTER.training_minutes,
        # Here and not in a profile, whose set-resources the command line's would replace whole.
        gpu=1,
        local_gpu=1 if LOCAL_GPUS else 0,


use rule run_job as score_model with:
    wildcard_constraints:
        path=repeated("scores/(?:validation|development|test)/" + one_of(plan.names("scores/test"))),


use rule run_job as score_dmd with:
    wildcard_constraints:
        path=within("scores/dmd"),


use rule run_job as gather_homotopy_chain with:
    wildcard_constraints:
        path=repeated("scores/homotopy_chain"),


use rule run_job as gather_rank_sweep with:
    wildcard_constraints:
        path=repeated("scores/rank_sweep"),
