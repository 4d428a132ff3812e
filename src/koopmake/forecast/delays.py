"""Regression of the next sample on earlier ones and on the drives: linear, polynomial, or with a Gaussian kernel.

It runs in NumPy, since a search tries hundreds of shapes and JAX would compile each.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg

from koopmake.data.drives import Drives
from koopmake.data.splitting import spread_over
from koopmake.forecast.polynomial import DEGREES, Polynomial, monomial_count, monomial_factors, monomials
from koopmake.forecast.regression import Kernel, gaussians, kernel_solutions, normalised_solutions
from koopmake.forecast.stepper import Predictor, Scaling, Series

LINEAR_DELAYS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192)
DIFFERENCED_DELAYS = (1, 3, 8, 14, 26)
KERNEL_DELAYS = (1, 2, 3, 5, 8, 14, 24)
KERNEL_WIDTHS = (0.7, 2.0)
POLYNOMIALS = ((2, 2, 3), (3, 3, 2), (3, 3, 3), (3, 3, 5), (5, 5, 2), (5, 5, 3), (10, 2, 3), (10, 4, 3), (10, 6, 2))
"""The delays, how many of the newest of them enter the monomials, and the degree."""
FAMILY_RIDGES = {
    "linear": (1e-20, 1e-3, 1e-1),
    "polynomial": (1e-30, 1e-12, 1e-6, 1e-3),
    "kernel": (1e-10, 1e-7, 1e-4, 1e-2, 1.0),
}
MOST_FEATURES, MOST_LINEAR_FEATURES, MOST_KERNEL_INPUTS = 500, 1200, 4096
MOST_ROWS = {"linear": 20_000, "polynomial": 8000, "kernel": 4000}
MOST_ENTRIES = 10_000_000
OVERSHOOT = 0.25
"""How far past the data's range a kernel's forecast may go, as a share of that range."""


class DelayMap(Predictor):
    """Its inputs are standardised columns at lags before the sample that it gives."""

    lags: Any
    columns: Any
    stride: int
    """It gives the change from this many samples earlier, so as many interleaved series advance at once."""
    change: Polynomial
    kernel: Kernel | None
    limits: Any
    """The lowest and the highest standardised value of each variable."""

    @property
    def least_history(self) -> int:
        return int(self.lags.max())

    @property
    def parameter_count(self) -> int:
        return self.change.coefficients.size + (self.kernel.weights.size if self.kernel else 0)

    def roll(self, histories: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        (count, steps, drives), width, past, stride = ahead.shape, histories.shape[-1], self.least_history, self.stride
        size = width - drives
        rows = np.zeros((count, past + steps + stride, width))
        rows[:, :past], rows[:, past : past + steps, size:] = histories[:, -past:], ahead
        rows = self.scaling(rows)
        flat, places = rows.reshape(count, -1), (np.arange(stride)[:, None] - self.lags) * width + self.columns
        # Read once: a module's attributes take longer than a step's arithmetic.
        factors, coefficients, (low, high) = self.change.factors, self.change.coefficients, self.limits
        kernel = self.kernel and (gaussians(self.kernel.reach, self.kernel.centres), self.kernel.weights)
        with np.errstate(all="ignore"):
            for now in range(past, past + steps, stride):
                inputs = flat[:, places + now * width].reshape(count * stride, -1)
                change = monomials(inputs, factors) @ coefficients
                if kernel:
                    change += kernel[0](inputs) @ kernel[1]
                later = rows[:, now - stride : now, :size] + change.reshape(count, stride, size)
                rows[:, now : now + stride, :size] = np.minimum(np.maximum(later, low), high) if kernel else later
            return self.scaling.mean[:size] + self.scaling.deviation[:size] * rows[:, past : past + steps, :size]


class Design(NamedTuple):
    family: str
    delays: int
    stride: int = 1
    lifted: int = 1
    """How many of the newest delays enter the monomials."""
    degree: int = 1
    width: float = 0.0
    """Of the kernel, in deviations of the data."""
    lifts_controls: bool = False
    differenced: int = 0
    """For a linear design: it relates the changes over this many samples, so a new level or season carries on."""

    def stated(self) -> dict[str, Any]:
        return {
            key: value
            for key, value in self._asdict().items()
            if key != "family" and value != self._field_defaults.get(key)
        }


def _autocorrelation(states: np.ndarray) -> np.ndarray:
    centred = states[-4096:, :: -(-states.shape[1] // 32)]
    centred = centred - centred.mean(axis=0)
    power = (np.abs(np.fft.rfft(centred, 2 * len(centred), axis=0)) ** 2).sum(axis=1)
    return np.fft.irfft(power)[: max(1, len(centred) // 4)]


def _strides(states: np.ndarray) -> list[int]:
    """Samples that follow each other closely say little apart. These come from the time in which they part."""
    correlation = _autocorrelation(states)
    parting = int(np.argmax(correlation < correlation[0] / 2)) or len(correlation) // 5
    return sorted({max(1, parting // 6), max(1, parting // 3)})


def _seasons(states: np.ndarray) -> list[int]:
    """1, and the lag at which the changes repeat most, if they do."""
    correlation = _autocorrelation(np.diff(states[-4097:], axis=0))
    beyond = np.where(np.minimum.accumulate(correlation) < 0, correlation, 0)
    peak = int(np.argmax(beyond >= 0.9 * beyond.max()))
    peak += int(np.append(np.diff(beyond[peak:]) <= 0, True).argmax())
    return [1, peak] if beyond.max() > 0.2 * correlation[0] else [1]


class DelayRegression:
    """Of one series, whose scaling every fit shares."""

    def __init__(self, series: Series, drives: Drives) -> None:
        self.scaling, self.drives = Scaling.of(series.values), drives
        self.size = series.values.shape[1] - drives.width
        self._standardised = self.scaling(series.values)
        states = self._standardised[:, : self.size]
        # Skipping samples would skip the controls between them.
        self.strides = [1] if drives.controls else _strides(states)
        self._parameter_values = [len(np.unique(each)) for each in series.values.T[self.size + drives.control_count :]]
        self._seasons = [] if drives.width else _seasons(states)
        margin = np.inf if drives.width else OVERSHOOT * np.ptp(states, axis=0)
        self._limits = np.array([states.min(axis=0) - margin, states.max(axis=0) + margin])

    def designs(self, history: int, samples: int) -> Iterator[Design]:
        """Those that a history of that length and that many samples can support."""
        lifts = (False, True)[: 1 + bool(self.drives.controls)]
        linear = [Design("linear", delays) for delays in LINEAR_DELAYS]
        linear += [
            Design("linear", season + more, differenced=season)
            for season in self._seasons
            for more in DIFFERENCED_DELAYS
        ]
        whole = (
            Design("polynomial", 1, degree=degree, lifts_controls=both) for degree, both in product(DEGREES[1:], lifts)
        )
        delayed = (
            Design("polynomial", delays, stride, lifted, degree, lifts_controls=both)
            for (delays, lifted, degree), stride, both in product(POLYNOMIALS, self.strides, lifts)
        )
        kernels = (
            Design("kernel", delays, stride, width=width)
            for delays, stride, width in product(KERNEL_DELAYS, self.strides, KERNEL_WIDTHS)
        )
        for design in (*linear, *whole, *delayed, *kernels):
            inputs = design.delays * (self.size + self.drives.control_count)
            terms = inputs + monomial_count(self._lifted_count(design), design.degree) * (design.degree > 1)
            most = {"linear": MOST_LINEAR_FEATURES, "polynomial": MOST_FEATURES, "kernel": MOST_KERNEL_INPUTS}[
                design.family
            ]
            is_plainest = design.delays == design.degree == 1 and design.stride == self.strides[0] ** (
                design.family == "kernel"
            )
            is_supported = terms <= samples / 2 or design.family == "kernel" or is_plainest
            if design.delays * design.stride <= history and terms <= most and is_supported:
                yield design

    def _lifted_count(self, design: Design) -> int:
        controls = design.lifts_controls * (design.lifted + 1) * self.drives.control_count
        return design.lifted * self.size + controls + self.drives.parameter_count

    def _inputs(self, design: Design) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Their lags and columns, and the role of each: 0 for a variable, 1 for a control, 2 for a parameter."""
        roles = np.repeat(range(3), [self.size, self.drives.control_count, self.drives.parameter_count])
        lags_by_role = design.stride * np.arange(1, design.delays + 1), range(design.delays + 1), [0]
        lags, columns = np.array([(lag, column) for column, role in enumerate(roles) for lag in lags_by_role[role]]).T
        return lags, columns, roles[columns]

    def _factors(self, design: Design, lags: np.ndarray, roles: np.ndarray) -> np.ndarray:
        """Every input alone, every input times each parameter and its square, and the monomials of the newest."""
        is_lifted = (lags <= design.lifted * design.stride) & ((roles != 1) | design.lifts_controls)
        entries = np.r_[0, 1 + np.flatnonzero(is_lifted)]
        terms: list[tuple] = [(entry,) for entry in range(len(lags) + 1)]
        others = np.r_[0, 1 + np.flatnonzero(roles != 2)]
        for parameter, values in zip(1 + np.flatnonzero(roles == 2), self._parameter_values, strict=True):
            for power in range(1, min(values, 3)):
                if len(terms) + len(others) <= MOST_LINEAR_FEATURES:
                    terms += [(entry, *[parameter] * power) for entry in others]
        if design.degree > 1:
            terms += map(tuple, entries[monomial_factors(len(entries) - 1, design.degree)].T)
        degree = max(map(len, terms))
        return np.unique([sorted((*term, *[0] * (degree - len(term)))) for term in terms], axis=0).T.astype(np.int32)

    def fit(self, design: Design, series: Series, ridges: Sequence[float]) -> list[DelayMap]:
        """One model for each ridge, or none if the series has no sample to learn from."""
        lags, columns, roles = self._inputs(design)
        is_target = series.ages >= lags.max()
        is_target[series.held] = False
        if not len(targets := np.flatnonzero(is_target)):
            return []
        factors = self._factors(design, lags, roles)
        targets = spread_over(targets, min(MOST_ROWS[design.family], MOST_ENTRIES // factors.shape[1]))
        inputs = self._standardised[targets[:, None] - lags, columns]
        # From the data's own numbers, so that a change is rounded once.
        changes = series.values[targets, : self.size] - series.values[targets - design.stride, : self.size]
        changes, features = changes / self.scaling.deviation[: self.size], monomials(inputs, factors)
        if design.family == "kernel":
            # Each role counts alike in the distance, however many inputs it has.
            counts = np.bincount(roles)
            reach = design.width * np.sqrt(2 * counts[roles] * np.count_nonzero(counts))
            solutions = kernel_solutions(inputs, features, changes, reach, ridges)
        elif design.differenced:
            solutions = [(each, None) for each in _differenced_solutions(design, features, changes, ridges)]
        else:
            solutions = [(each, None) for each in normalised_solutions(features, changes, ridges)]
        return [
            DelayMap(
                self.scaling, lags, columns, design.stride, Polynomial(factors, coefficients), kernel, self._limits
            )
            for coefficients, kernel in solutions
        ]


def _differenced_solutions(
    design: Design, linear: np.ndarray, changes: np.ndarray, ridges: Sequence[float]
) -> list[np.ndarray]:
    """As coefficients of the features `linear`, which are a constant and then half of each variable at each lag."""
    lags, season, variables = np.eye(design.delays), design.differenced, np.eye(changes.shape[1])
    differences = scipy.linalg.block_diag(1, np.kron(variables, lags[:, :-season] - lags[:, season:]))
    repeated = np.vstack([0 * variables[:1], 2 * np.kron(variables, (lags[season - 1] - lags[0])[:, None])])
    solutions = normalised_solutions(linear @ differences, changes - linear @ repeated, ridges)
    return [repeated + differences @ each for each in solutions]
