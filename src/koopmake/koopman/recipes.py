"""The recipes that need no tuning. `fit` uses them, and so does the workflow's equivariant model."""

from koopmake.koopman.settings import Network, Recipe, TermWeights, Training

LINEAR = Network(architecture="linear")
PREDICTION_ALONE = TermWeights(autoencoder=0, outer_autoencoder=0, inner_autoencoder=0, linearity=0)

EQUIVARIANT = Recipe(
    network=Network(architecture="equivariant"),
    training=Training(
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
