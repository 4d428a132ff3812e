"""The rules that turn a measurement into a verdict on a claim of the sources."""

import math
from typing import NamedTuple, SupportsFloat

import xarray as xr

AGREEMENT = 1.25
"""Numbers within this factor agree: the paper's plots can be read to about 10%, and seeds differ by as much."""


class Claim(NamedTuple):
    where: str
    claim: str
    published: float
    ours: float
    rule: str
    verdict: str


def number(
    where: str, claim: str, published: SupportsFloat, ours: SupportsFloat, words: tuple[str, str] = ("better", "worse")
) -> Claim:
    """A published number. `words` are the verdicts for ours being lower and higher."""
    ratio = float(ours) / float(published)
    verdict = "reproduced" if 1 / AGREEMENT <= ratio <= AGREEMENT else words[0 if ratio < 1 else 1]
    rule = f"within a factor of {AGREEMENT}; else {words[0]} if lower, {words[1]} if higher"
    return Claim(where, claim, float(published), float(ours), rule, "no result" if math.isnan(ratio) else verdict)


def statement(
    where: str, claim: str, measure: str, ours: SupportsFloat, *, above: float = -math.inf, below: float = math.inf
) -> Claim:
    """A qualitative claim, which holds if its `measure` lies within the bounds."""
    bounds = [f"{word} {bound:g}" for word, bound in (("above", above), ("below", below)) if math.isfinite(bound)]
    verdict = "reproduced" if above < float(ours) < below else "not reproduced"
    return Claim(where, claim, math.nan, float(ours), f"{measure} is {' and '.join(bounds)}", verdict)


def examples_agree(where: str, claim: str, figure: xr.Dataset) -> Claim:
    worst = figure.example_loss.max(skipna=False)
    return statement(where, claim, "the largest loss of the five examples", worst, below=0.05)
