"""The recipes that need no tuning. `fit` uses them, and so does the workflow's equivariant model."""

from koopmake.koopman.settings import Network, Recipe, TermWeights, Training

EQUIVARIANT = Recipe(
    network=Network(architecture="equivariant"),
    training=Training(
        steps=12_000,
        batch_size=16,
        learning_rate=1e-2,
        dynamics_scale=1,
        gradient_clip=1,
        # The round trips are exact, and then an exact forecast is exactly linear too.
        term_weights=TermWeights(autoencoder=0, outer_autoencoder=0, inner_autoencoder=0, linearity=0),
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
