"""What every method shares: the scaling of the series, one step at a time, and the one rollout."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Float

from koopmake.data.splitting import Runs, whole_pieces
from koopmake.forecast.settings import MethodSettings
from koopmake.systems.integration import VectorField


class Series(NamedTuple):
    """Stretches of samples without gaps, one after another."""

    values: np.ndarray
    """(sample, column): the variables, and then any drives."""
    ages: np.ndarray
    """How many samples of its own stretch come before each."""
    held: slice = slice(0)
    """The samples that are held out. A fit may read them, but never learns to forecast them."""

    @classmethod
    def of(cls, pieces: Runs) -> Self:
        return cls(np.concatenate(pieces, dtype=float), np.concatenate([np.arange(len(piece)) for piece in pieces]))

    def head(self, length: int) -> Self:
        return type(self)(self.values[:length], self.ages[:length])

    def pieces(self) -> Runs:
        return np.split(self.values, np.flatnonzero(self.ages == 0)[1:])

    def spans(self, steps: int) -> np.ndarray:
        """For each sample but the last `steps`, whether that many steps from it stay in its stretch."""
        return self.ages[steps:] >= steps

    def latest(self, count: int) -> Self:
        """The last samples that are not held out."""
        values = self.values.copy()
        values[self.held] = np.nan
        pieces = whole_pieces(np.split(values, np.flatnonzero(self.ages == 0)[1:]))
        kept = self.of(pieces)
        return type(self)(kept.values[-count:], np.minimum(kept.ages[-count:], np.arange(min(count, len(kept.ages)))))


class Scaling(eqx.Module):
    """Models see standardised values, but add their increments to the state in its own units, to round once."""

    mean: Any
    deviation: Any

    @classmethod
    def of(cls, series: np.ndarray) -> Self:
        is_constant = np.ptp(series, axis=0) == 0
        return cls(series.mean(axis=0), np.where(is_constant, 1.0, series.std(axis=0)))

    def __call__(self, states: Any) -> Any:
        batched = (None,) * (states.ndim - 1)
        return (states - self.mean[batched]) / self.deviation[batched]


class Predictor(eqx.Module):
    """A fitted model. Its fields are arrays, plain values and other modules, which is all that its file holds."""

    scaling: Scaling

    @property
    def least_history(self) -> int:
        return 1

    @property
    def history(self) -> int:
        """The most samples that it reads."""
        return self.least_history

    @property
    @abstractmethod
    def parameter_count(self) -> int: ...

    @abstractmethod
    def roll(self, histories: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        """The model as a `Forecast`."""


class Stepper(Predictor):
    """One that JAX advances a step at a time. It takes no drives."""

    def roll(self, histories: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        with jax.enable_x64():
            return np.array(roll_out(self, histories[:, -self.history :], ahead.shape[1]))

    def synchronise(self, history: Float[Array, "time variable"]) -> tuple[Array, Any]:
        """The state at the last sample, and whatever else the model remembers."""
        return history[-1], None

    @abstractmethod
    def step(self, state: Array, memory: Any) -> tuple[Array, Any]: ...


@eqx.filter_jit
def roll_out(model: Stepper, histories: Float[np.ndarray, "batch time variable"], steps: int) -> Array:
    def advance(carried: tuple[Array, Any], _: None) -> tuple[tuple[Array, Any], Array]:
        state, memory = model.step(*carried)
        return (state, memory), state

    return jax.vmap(lambda history: jax.lax.scan(advance, model.synchronise(history), length=steps)[1])(histories)


OwnSettings = TypeVar("OwnSettings", bound=MethodSettings)


class Fitter(ABC, Generic[OwnSettings]):
    """Holds what is drawn or learned once, so that the many fits of a search differ only in their settings."""

    model: ClassVar[type[Stepper]]

    def __init__(
        self,
        series: Series,
        dt: float,
        settings: OwnSettings,
        random: np.random.Generator,
        field: VectorField | None,
    ) -> None:
        self.dt, self.scaling, self.settings = dt, Scaling.of(series.values), settings

    @classmethod
    @abstractmethod
    def complete(cls, settings: OwnSettings, samples: int, variables: int) -> OwnSettings:
        """`settings` with what depends on the series filled in. Refuses those too large for it."""

    @abstractmethod
    def fit(self, series: Series, settings: OwnSettings) -> list[Stepper]:
        """One model for each of `settings.combinations()`, in that order."""
