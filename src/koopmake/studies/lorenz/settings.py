"""The `lorenz` section of the configuration. docs/lorenz.md explains it."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from koopmake.forecast.settings import HISTORY, METHODS
from koopmake.settings import Count, NonNegative, Positive, Settings

RHO = 28.0
Variant = Literal["slides", "tuned"]


class Protocol(Settings):
    dt: Annotated[Positive, Field(ge=1e-3, le=0.1)]
    train_until: Annotated[Positive, Field(le=1000)]
    starts: Annotated[tuple[Annotated[Positive, Field(le=10_000)], ...], Field(min_length=1, max_length=1000)]
    window: Annotated[Positive, Field(le=500)]

    def samples(self, time: float) -> int:
        return round(time / self.dt)

    @model_validator(mode="after")
    def _starts_follow_the_training_data(self) -> Self:
        if min(self.starts) < self.train_until:
            raise ValueError("starts should all be at least train_until, or they would test on training data")
        if self.samples(self.train_until) < HISTORY or self.samples(self.window) < 1:
            raise ValueError(f"train_until should be at least {HISTORY} times dt, and window at least dt")
        return self


class ForwardPinn(Settings):
    horizon: Annotated[Positive, Field(ge=0.2, le=100)]
    frozen_horizon: Annotated[Positive, Field(ge=0.2, le=100)]
    adam_horizons: Annotated[tuple[Annotated[Positive, Field(ge=0.1, le=100)], ...], Field(min_length=1)]
    adam_steps: Count
    iterations: Count


class Inverse(Settings):
    horizon: Annotated[Positive, Field(ge=1, le=100)]
    points: Annotated[Count, Field(ge=3, le=1001)]
    noise: Positive
    adam_steps: Count
    soap_steps: Count
    shooting_starts: Count


def _check_options(by_method: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    if unknown := set(by_method) - set(METHODS):
        raise ValueError(f"unknown method {unknown.pop()!r}. Allowed: {', '.join(METHODS)}")
    return {
        method: METHODS[method].settings.checked(options, method).model_dump(mode="json", exclude_unset=True)
        for method, options in by_method.items()
    }


MethodOptions = Annotated[dict[str, dict[str, Any]], AfterValidator(_check_options)]


class Lorenz(Settings):
    protocol: Protocol
    threshold: Annotated[Positive, Field(lt=10)]
    seeds: Annotated[Count, Field(le=1000)]
    sweep_seeds: Annotated[Count, Field(le=1000)]
    noises: Annotated[tuple[Positive, ...], Field(min_length=1)]
    rhos: Annotated[tuple[Annotated[Positive, Field(le=200)], ...], Field(min_length=1)]
    rho_error: NonNegative
    lyapunov_time: Annotated[Positive, Field(ge=1, le=1e5)]
    options: dict[Variant, MethodOptions]
    """By variant and method: the options given to `fit_forecaster`."""
    forward_pinn: ForwardPinn
    inverse: Inverse
