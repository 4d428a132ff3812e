"""The slides' claims. They do not state their threshold, so each claim on a valid time is judged at three."""

from collections.abc import Iterator
from typing import Any

import xarray as xr

from koopmake.pipeline.job import Task
from koopmake.studies.config import Config
from koopmake.studies.lorenz.jobs import CALM_RHO, EXPONENTS, clean_runs, forward_runs
from koopmake.studies.lorenz.settings import RHO
from koopmake.studies.lorenz.valid_time import exponent_for, is_cut_off, label, read_runs, valid_time
from koopmake.studies.verdicts import Claim, number, statement

THRESHOLDS = (0.3, 0.4, 0.5)
CLEAR_LEAD = 1.1


def _claims_at(runs: list[xr.Dataset], published: dict[str, float], threshold: float) -> Iterator[Claim]:
    times = {label(run): float(valid_time(run.nrmse, threshold).mean()) for run in runs if run.rho == RHO}
    for method, value in published.items():
        yield number(
            "VPT table",
            f"VPT of {method}, with our settings for the slides' form",
            value,
            times[f"{method}, slides"],
            ("worse", "better"),
        )
    inferred = "inferred-by-feed-forward, tuned"
    for claim, better, worse in (
        ("The multistep network beats the reservoir, both tuned", "multistep, tuned", "reservoir, tuned"),
        (
            "The ResNet form beats the plain one, with the same settings",
            "multistep-resnet, slides",
            "multistep, slides",
        ),
        ("The hybrid beats the reservoir, with the same plain readout", "hybrid, slides", "reservoir, slides"),
        ("The hybrid beats the reservoir, both tuned", "hybrid, tuned", "reservoir, tuned"),
        ("The hybrid beats its imperfect model", "hybrid, slides", "model, slides"),
        ("A PINN's parameters improve a tuned reservoir on the same series", f"hybrid-{inferred}", "reservoir, tuned"),
    ):
        ratio = times[better] / times[worse] if times[worse] else float("nan")
        yield statement("Conclusion", claim, "the ratio of mean VPTs", ratio, above=CLEAR_LEAD)
    measure = "the share of seeds valid throughout"
    for run in runs:
        if run.method.item() in ("pinn-whole", "pinn"):
            solver = "One network" if run.method == "pinn-whole" else "A PINN by windows"
            span, share = (
                f"rho = {run.rho.item():g} to t = {run.lead[-1].item():g}",
                is_cut_off(run.nrmse, threshold).mean(),
            )
            if run.rho != RHO:
                yield statement("PINN", f"{solver} can solve {span}", measure, share, above=0.5)
            elif run.method == "pinn-whole":
                yield statement("PINN", f"{solver} cannot solve {span}", measure, share, below=0.5)
    yield statement(
        "PINN", f"No PINN can solve rho = {RHO:g}", "the valid time by windows", times["pinn, tuned"], below=5
    )


def _across_thresholds(claims: tuple[Claim, ...]) -> Claim:
    verdicts = [f"{claim.verdict} at {threshold}" for claim, threshold in zip(claims, THRESHOLDS, strict=True)]
    listed = "{}, {} and {}".format(*THRESHOLDS)
    is_alike = len({claim.verdict for claim in claims}) == 1
    return claims[-1]._replace(
        rule=f"{claims[-1].rule}; ours is at threshold {THRESHOLDS[-1]}",
        verdict=f"{claims[-1].verdict} at {listed} alike" if is_alike else "; ".join(verdicts),
    )


def claims(task: Task) -> Iterator[Claim]:
    published, runs = task.settings["lorenz"], read_runs(task)
    exponent = exponent_for(runs[0], task.read("exponents"))
    yield number("Set-up", "Largest Lyapunov exponent", published["lyapunov_exponent"], exponent, ("lower", "higher"))

    by_threshold = (_claims_at(runs, published["vpt"], threshold) for threshold in THRESHOLDS)
    yield from map(_across_thresholds, zip(*by_threshold, strict=True))

    table = task.read("lorenz_inverse")
    errors = {method: table.error_percent.sel(row=f"{method}, slides, 0.0") for method in published["inverse"]}
    for method, error in errors.items():
        yield number(
            "Inverse table", f"Parameter error of the {method} PINN, percent", published["inverse"][method], error
        )
    ratio = errors["feed-forward"] / errors["lstm"]
    yield statement(
        "Inverse table", "The LSTM infers better than the feed-forward network", "the ratio of errors", ratio, above=2
    )


def evidence(config: Config) -> dict[str, Any]:
    """The errors themselves, since no figure has the valid times at every threshold."""
    runs = [*clean_runs(), "lorenz/chain-feed-forward.nc", *forward_runs(config.lorenz, CALM_RHO, RHO)]
    return {"runs": runs, "exponents": EXPONENTS}
