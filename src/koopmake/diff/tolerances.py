"""How far each kind of quantity may move. docs/checking.md gives the measurements behind these limits."""

from fnmatch import fnmatchcase
from typing import NamedTuple


class Tolerance(NamedTuple):
    """Two values agree if they are within `factor` of each other, or within `margin`."""

    kind: str
    factor: float = 1.0
    margin: float = 0.0


FIXED = Tolerance("fixed", factor=1.001, margin=1e-4)
LOSS = Tolerance("loss", factor=1.8)
FAMILY_LOSS = Tolerance("family loss", factor=1.9, margin=2e-4)
EXAMPLE_LOSS = Tolerance("example loss", factor=4.0, margin=2e-3)
TINY_LOSS = Tolerance("tiny loss", factor=1.8, margin=5e-5)
SHAPE = Tolerance("shape", factor=1.5, margin=0.05)
RATE = Tolerance("rate", factor=1.01, margin=0.01)
SHARE = Tolerance("share", margin=0.2)
VALID_TIME = Tolerance("valid time", factor=1.2, margin=1.5)
EXPONENT = Tolerance("exponent", factor=1.05)
PARAMETER = Tolerance("parameter", factor=1.02)
PARAMETER_ERROR = Tolerance("parameter error", factor=1.9, margin=0.3)
ARBITRARY = Tolerance("arbitrary")
"""Not judged, beyond its shape and a first NaN."""

# Patterns of name:variable. The first match counts; what matches none is FIXED, so a new quantity is judged strictly.
_PATTERNS: dict[Tolerance, tuple[str, ...]] = {
    FIXED: ("*:published*", "*:dmd_*"),
    TINY_LOSS: ("*/beyond_*:prediction_loss", "*:round_trip_loss", "*:held_out_error", "*:validation_error"),
    FAMILY_LOSS: ("figures/fig11:family_prediction_loss",),
    EXAMPLE_LOSS: ("*:example_loss", "*:centred_linearity_loss", "*:reencoded_loss"),
    LOSS: ("*:prediction_loss", "*:*total_loss", "tables/homotopy:*_total"),
    RATE: ("figures/fig7:rate", "figures/fig7:purity"),
    SHAPE: tuple(f"figures/beyond_cole_hopf:{name}" for name in ("gain", "phase", "pointwise", "rate")),
    SHARE: ("*:share_*",),
    VALID_TIME: ("*:vpt_mean", "*:vpt_lyapunov"),
    EXPONENT: ("*:exponent",),
    PARAMETER: ("*:sigma", "tables/lorenz_inverse:rho", "*:beta"),
    PARAMETER_ERROR: ("*:error_percent",),
    ARBITRARY: (
        # Latent coordinates and single trials' weights.
        *(
            "*:*eigenvalue",
            "*:shown",
            "*:eigenfunction",
            "*:encoded",
            "figures/fig[23]:weights",
            "figures/fig[23]:output",
            "*:fits",
        ),
        # Traces, whose errors are judged instead. A chaotic one differs between machines past its valid time.
        *("*:forecast", "*:solution", "*:path", "*:median_error", "figures/lorenz_*:truth", "*:example_*"),
        # Not plotted: the figure claims the pooled loss. On KS, one unseen family alone swings with the seed.
        "figures/fig18:family_prediction_loss",
        # Spreads and extremes of a few samples, and counts that follow from a judged quantity.
        *("*:cpu_seconds", "tables/beyond_transforms:gain"),
        *("*:vpt_std", "*:vpt_quantiles", "*:*_error_percent", "*:cut_off"),
        *("tables/homotopy:increase_percent", "tables/homotopy:homotopy_steps_*", "tables/claims:ours"),
    ),
}


def tolerance_for(name: str, variable: str) -> Tolerance:
    matches = (kind for kind, patterns in _PATTERNS.items() for p in patterns if fnmatchcase(f"{name}:{variable}", p))
    return next(matches, FIXED)
