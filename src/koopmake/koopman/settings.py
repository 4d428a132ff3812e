"""What defines a Koopman autoencoder and its training. docs/configuration.md explains each key."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from koopmake.settings import Count, NonNegative, Positive, Settings, Share, Whole

Start = Literal["linear", "identity"]
Symmetry = Literal["shift", "reflect"]


class Network(Settings):
    architecture: Literal["linear", "dense", "convolutional", "equivariant"]
    dynamics: Literal["dense", "diagonal"] = "dense"
    hidden_layers: Annotated[Count, Field(le=64)] = 4
    width: Annotated[Count, Field(le=8192)] = 128
    activation: Literal["relu", "gelu"] = "relu"
    skip: bool = True


class Search(Settings):
    """Short trials at random rates, of which the best is trained on."""

    trials: Annotated[Count, Field(le=1000)]
    lowest_rate: Positive
    highest_rate: Positive
    autoencoder_epochs: Whole
    epochs: Count

    @model_validator(mode="after")
    def _rates_in_order(self) -> Self:
        if self.lowest_rate > self.highest_rate:
            raise ValueError("lowest_rate should be at most highest_rate")
        return self


class TermWeights(Settings):
    """The paper's five losses, L1 to L5."""

    autoencoder: NonNegative = 1.0
    outer_autoencoder: NonNegative = 1.0
    inner_autoencoder: NonNegative = 1.0
    prediction: Positive = 1.0
    linearity: NonNegative = 1.0


TERMS = tuple(TermWeights.model_fields)


class Training(Settings):
    """The defaults are the fast recipe."""

    starts: Annotated[tuple[Start, ...], Field(min_length=1)] = ("linear",)
    square_dynamics: bool = True
    optimiser: Literal["soap", "adam"] = "soap"
    learning_rate: Positive = 3e-3
    dynamics_scale: Positive = 0.05
    warmup_steps: Whole = 200
    held_share: Annotated[NonNegative, Field(lt=1)] = 0.0
    final_rate_share: Share = 1e-3
    gradient_clip: Positive | None = 10.0
    regularisation: NonNegative = 1e-8
    term_weights: TermWeights = TermWeights()
    error_power: Share = 1.0
    stable: bool = False
    steps: Count = 3000
    validate_every: Annotated[Count, Field(le=100_000)] = 500
    epochs: Count | None = None
    patience: Count | None = None
    search: Search | None = None
    batch_size: Annotated[Count, Field(le=65_536)] = 32
    sampled_times: Count | None = 3
    latest_start: Whole = 0
    encoded_share: Share = 1.0
    reconstructed_share: Share = 0.5
    outer_share: Share = 1.0
    symmetries: tuple[Symmetry, ...] = ()
    validation_trajectories: Count | None = None


class Recipe(Settings):
    network: Network
    training: Training
