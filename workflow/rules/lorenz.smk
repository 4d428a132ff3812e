use rule run_job as forecast_lorenz with:
    wildcard_constraints:
        path=repeated(within("lorenz", like="(?!pinn-|inverse-|lyapunov).*")),


use rule run_job as solve_lorenz_by_pinn with:
    wildcard_constraints:
        path=repeated(within("lorenz", like="pinn-.*")),


use rule run_job as infer_lorenz_parameters with:
    wildcard_constraints:
        path=repeated(within("lorenz", like="inverse-.*")),


use rule run_job as measure_lyapunov_exponents with:
    wildcard_constraints:
        path=repeated("lorenz/lyapunov"),
