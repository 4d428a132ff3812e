"""The forecasting methods, by name."""

from typing import Any, NamedTuple

from koopmake.forecast.base import Fitter, Stepper
from koopmake.forecast.filtered import Filtered, FilteredFitter
from koopmake.forecast.multistep import Multistep, MultistepFitter, ResNetFitter
from koopmake.forecast.polynomial import PolynomialFitter, Propagator
from koopmake.forecast.reservoir import Reservoir, ReservoirFitter


class Method(NamedTuple):
    fitter: type[Fitter[Any]]
    model: type[Stepper]


METHODS = {
    "reservoir": Method(ReservoirFitter, Reservoir),
    "hybrid": Method(ReservoirFitter, Reservoir),
    "multistep": Method(MultistepFitter, Multistep),
    "multistep-resnet": Method(ResNetFitter, Multistep),
    "polynomial": Method(PolynomialFitter, Propagator),
    "filtered": Method(FilteredFitter, Filtered),
}
