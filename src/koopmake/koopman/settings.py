"""What defines a Koopman autoencoder and its training, and the recipes that need no tuning.

docs/configuration.md explains each key. The classes in the tables are named in text, so that settings need no JAX.
"""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from koopmake.settings import Count, Kinds, NonNegative, Positive, Settings, Share, Whole, one_of

COORDINATES: Kinds[str] = {
    "linear": "koopmake.koopman.coordinates.networks:LinearCoordinates",
    "affine": "koopmake.koopman.coordinates.extended:AffineCoordinates",
    "extended": "koopmake.koopman.coordinates.extended:ExtendedCoordinates",
    "lifted": "koopmake.koopman.coordinates.lifted:LiftedCoordinates",
    "dense": "koopmake.koopman.coordinates.networks:DenseCoordinates",
    "convolutional": "koopmake.koopman.coordinates.networks:ConvolutionalCoordinates",
    "equivariant": "koopmake.koopman.coordinates.invertible:InvertibleCoordinates",
}
DYNAMICS: Kinds[str] = {
    "dense": "koopmake.koopman.dynamics:DenseDynamics",
    "diagonal": "koopmake.koopman.dynamics:DiagonalDynamics",
}

Start = Literal["linear", "identity"]
Symmetry = Literal["shift", "reflect"]


class Network(Settings):
    architecture: Annotated[str, one_of(COORDINATES)]
    dynamics: Annotated[str, one_of(DYNAMICS)] = "dense"
    hidden_layers: Annotated[Count, Field(le=64)] = 4
    width: Annotated[Count, Field(le=8192)] = 128
    activation: Literal["relu", "gelu"] = "relu"
    skip: bool = True
    extra_channels: Annotated[Whole, Field(le=64)] = 0
    extra_blocks: Annotated[Whole, Field(le=16)] = 0
    filters: Annotated[Whole, Field(le=256)] = 0
    grid: Annotated[tuple[Count, ...], Field(max_length=3)] = ()
    """These four are the lifted model's. With no grid, a state is one variable on a line."""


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
    centred: bool = False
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


LINEAR = Network(architecture="linear")
PREDICTION_ALONE = TermWeights(autoencoder=0, outer_autoencoder=0, inner_autoencoder=0, linearity=0)

EQUIVARIANT = Recipe(
    network=Network(architecture="equivariant"),
    training=Training(
        # One start in several settles on a wrong filter, and validation then takes the other.
        starts=("linear", "linear"),
        steps=12_000,
        batch_size=16,
        learning_rate=1e-2,
        dynamics_scale=1,
        gradient_clip=1,
        # The round trips are exact, and then an exact forecast is exactly linear too.
        term_weights=PREDICTION_ALONE,
        # Where the map is almost flat, its inverse turns a slight miss into a huge error, which must not rule a step.
        error_power=0.5,
        validate_every=1000,
        validation_trajectories=90,
    ),
)

DENSE = Recipe(
    network=Network(architecture="dense", activation="gelu"),
    training=Training(
        steps=6000,
        batch_size=64,
        regularisation=3e-5,
        term_weights=TermWeights(prediction=4),
        encoded_share=0.25,
        reconstructed_share=0.125,
        outer_share=0.5,
        validate_every=250,
        validation_trajectories=96,
    ),
)

EXTENDED = Recipe(
    network=Network(architecture="extended", hidden_layers=2, width=96, activation="gelu"),
    training=Training(
        steps=6000,
        batch_size=64,
        regularisation=0,
        gradient_clip=1,
        term_weights=TermWeights(autoencoder=0.2, outer_autoencoder=0, inner_autoencoder=0, linearity=0.2),
        error_power=0.5,
        centred=True,
        encoded_share=0.25,
        reconstructed_share=0.25,
        validate_every=500,
        validation_trajectories=96,
    ),
)

LIFTED = Recipe(
    network=Network(
        architecture="lifted",
        hidden_layers=2,
        width=32,
        activation="gelu",
        extra_channels=7,
        extra_blocks=2,
        filters=12,
    ),
    training=Training(
        steps=6000,
        batch_size=16,
        learning_rate=5e-3,
        dynamics_scale=1,
        warmup_steps=100,
        gradient_clip=1,
        regularisation=0,
        # Without the other two terms the forecast is a little better, but it is no linearisation.
        term_weights=TermWeights(autoencoder=0.3, outer_autoencoder=0, inner_autoencoder=0, linearity=0.3),
        error_power=0.5,
        centred=True,
        encoded_share=0.25,
        reconstructed_share=0.25,
        validate_every=1000,
        validation_trajectories=32,
    ),
)

# In so short a run compilation is most of the time, and one loss on a shallow network under Adam has the least of it.
QUICK = Recipe(
    network=Network(architecture="dense", hidden_layers=1, width=64, activation="gelu"),
    training=Training(
        steps=400,
        batch_size=64,
        optimiser="adam",
        learning_rate=5e-4,
        gradient_clip=None,
        regularisation=0,
        term_weights=PREDICTION_ALONE,
        validate_every=200,
        validation_trajectories=48,
    ),
)
