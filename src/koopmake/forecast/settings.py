"""Each method's options, and the table of methods. Where an option holds several values, validation chooses."""

from collections.abc import Iterator
from itertools import product
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeVar, get_args

from pydantic import BeforeValidator, Field

from koopmake.data.settings import Reading
from koopmake.errors import KoopmakeError
from koopmake.settings import Count, Kinds, NonNegative, Positive, Settings, Whole

Value = TypeVar("Value")
Choices = Annotated[
    tuple[Value, ...],
    Field(min_length=1),
    BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given]),
]

RIDGES = (1e-28, 1e-23, 1e-17, 1e-12, 1e-8, 1e-6, 1e-4, 1e-2, 1.0)


HISTORY = 200
"""The most samples of a history that a forecast looks at."""


class MethodSettings(Settings):
    def groups(self) -> Iterator[Self]:
        """Every way to settle all choices but the last, which costs little to vary."""
        return self.combinations(slice(-1))

    def combinations(self, settled: slice = slice(None)) -> Iterator[Self]:
        """Every way to settle the choices. The last field varies fastest."""
        choices: dict[str, Any] = dict([(key, value) for key, value in self if isinstance(value, tuple)][settled])
        for values in product(*choices.values()):
            yield self.model_copy(update={key: (value,) for key, value in zip(choices, values, strict=True)})


class ReservoirSettings(MethodSettings):
    size: Annotated[Count, Field(ge=6)] = 300
    readout: Literal["increment", "plain"] = "increment"
    bias_scale: NonNegative = 1.5
    input_scale: Choices[Positive] = (0.2,)
    spectral_radius: Choices[Positive] = (0.03, 0.4, 0.94)
    ridge: Choices[NonNegative] = RIDGES


class PolynomialSettings(MethodSettings):
    degree: Choices[Annotated[Count, Field(le=30)]] | None = None
    """None tries the degrees up to 12 that the length of the series supports."""
    ridge: Choices[NonNegative] = (1e-32, 1e-24, 1e-16, 1e-10, 1e-6)


class MultistepSettings(MethodSettings):
    width: Annotated[Count, Field(le=4096)] = 256
    steps: Count = 1000
    learning_rate: Positive = 3e-4
    input_scale: Positive = 0.05
    bias_scale: NonNegative = 0.5
    output_scale: Positive = 200.0
    """Multiplies the last layer. A large one lets the hidden layers stay smooth, which the refit needs."""
    refit: bool = True
    ridge: Choices[NonNegative] = (1e-24, 1e-12, 1e-4)


class FilteredSettings(MethodSettings):
    degree: Annotated[Count, Field(le=5)] = 2
    noise: Positive | None = None
    """As a share of each variable's standard deviation. None estimates it."""
    model_error: Choices[NonNegative] = (1e-7, 1e-2, 1.0)
    """The variance that the field's own error adds in one step, over the noise's."""
    significance: Choices[NonNegative] = (4.0, 0.0)
    """Coefficients within this many standard errors of zero are set to zero."""


class Method(NamedTuple):
    settings: type[MethodSettings]
    fitter: str
    """Its subclass of `Fitter`, named in text so that settings need no JAX."""


METHODS: Kinds[Method] = {
    "reservoir": Method(ReservoirSettings, "koopmake.forecast.reservoir:ReservoirFitter"),
    "hybrid": Method(ReservoirSettings, "koopmake.forecast.reservoir:ReservoirFitter"),
    "multistep": Method(MultistepSettings, "koopmake.forecast.multistep:MultistepFitter"),
    "multistep-resnet": Method(MultistepSettings, "koopmake.forecast.multistep:ResNetFitter"),
    "polynomial": Method(PolynomialSettings, "koopmake.forecast.polynomial:PolynomialFitter"),
    "filtered": Method(FilteredSettings, "koopmake.forecast.filtered:FilteredFitter"),
}

AUTO = "auto"
Family = Literal["linear", "kernel", "polynomial", "reservoir", "filtered"]


class Forecasting(Reading):
    """The options that every method has, and those of `auto`."""

    method: Annotated[str, Field(description=f"{AUTO}, or one of {', '.join(METHODS)}.")] = AUTO
    horizon: Annotated[
        Count | None, Field(le=10_000, description="For auto: the most steps ahead by which candidates are judged.")
    ] = None
    candidates: Annotated[
        tuple[Family, ...], Field(min_length=1, description="For auto: the families that it tries.")
    ] = get_args(Family)
    seed: Annotated[Whole, Field(description="For the reservoir and the networks.")] = 0


def settled(given: dict[str, Any], field: object = None) -> tuple[Forecasting, dict[str, Any]]:
    """The options that every method has, and the method's own. The reservoir's own, given alone, choose it."""
    options = {key: value for key, value in given.items() if key not in Forecasting.model_fields}
    settings = Forecasting.checked({key: value for key, value in given.items() if key not in options})
    if settings.method == AUTO and options:
        settings = settings.model_copy(update={"method": "reservoir"})
    if settings.method not in (*METHODS, AUTO):
        raise KoopmakeError(f"There is no method {settings.method!r}. Choose from: {', '.join([*METHODS, AUTO])}.")
    if (settings.method == "hybrid") != callable(field):
        raise KoopmakeError("The hybrid, and no other method, needs vector_field: a function from u to du/dt.")
    for key in ("horizon", "candidates", "controls", "parameters") if settings.method != AUTO else ():
        if key in given:
            raise KoopmakeError(f"The method {settings.method!r} takes no {key}. Leave the method at {AUTO!r}.")
    return settings, options
