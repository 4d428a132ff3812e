import dataclasses

import equinox as eqx
import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from koopmake.koopman.autoencoder import Autoencoder
from koopmake.koopman.coordinates.networks import identity_like
from koopmake.koopman.losses import evaluate, regulariser
from koopmake.koopman.settings import TERMS, Network, Training
from koopmake.koopman.training.descent import draw_batches, gather, sampled_terms, stratified_times
from koopmake.koopman.windows import Windows
from samples import DENSE, SIZE, diffusing, random_model, windows

CONVOLUTIONAL = Network(architecture="convolutional", width=8)
DIAGONAL = DENSE.model_copy(update={"dynamics": "diagonal"})


def outer(network, u):
    """The paper's chi + I, one state at a time."""
    hidden = u[:, None]
    for depth, layer in enumerate(network.convolutions):
        padded = np.pad(hidden, ((1, 2), (0, 0)))
        hidden = np.maximum([padded[i : i + 4].ravel() @ layer.weight + layer.bias for i in range(len(hidden))], 0)
        if depth < 3:
            hidden = (hidden[0::2] + hidden[1::2]) / 2
    hidden = hidden.T.ravel()
    for layer in network.layers[:-1]:
        hidden = np.maximum(hidden @ layer.weight + layer.bias, 0)
    return u + hidden @ network.layers[-1].weight + network.layers[-1].bias


def paper_losses(model, trajectories):
    """Equations 2.15 to 2.19, in float64."""
    m = jax.tree.map(lambda leaf: np.asarray(leaf, float), model)
    k = m.dynamics.matrix if hasattr(m.dynamics, "matrix") else np.diag(m.dynamics.factors)
    m = m.coordinates

    def ratio(target, estimate):
        return np.mean((target - estimate) ** 2) / (np.mean(target**2) + 1e-5)

    def encode(u):
        return m.inner_encoder @ outer(m.outer_encoder, u)

    def decode(z):
        return outer(m.outer_decoder, m.inner_decoder @ z)

    ratios = [[], [], [], [], []]
    for trajectory in trajectories.astype(float):
        for p, u in enumerate(trajectory):
            v = outer(m.outer_encoder, u)
            ratios[0].append(ratio(u, decode(encode(u))))
            ratios[1].append(ratio(u, outer(m.outer_decoder, v)))
            ratios[2].append(ratio(v, m.inner_decoder @ m.inner_encoder @ v))
            if p > 0:
                advanced = np.linalg.matrix_power(k, p) @ encode(trajectory[0])
                ratios[3].append(ratio(u, decode(advanced)))
                ratios[4].append(ratio(encode(u), advanced))
    return np.array([np.mean(term) for term in ratios])


def reported(model, data, **options):
    losses = evaluate(model, data, **options)
    return np.array([losses[term].mean() for term in TERMS])


@pytest.mark.parametrize("network", [DENSE, DIAGONAL, CONVOLUTIONAL])
@pytest.mark.parametrize("scale", [1, 3e-3])  # the 1e-5 matters at the small scale
def test_losses_match_the_papers_formulas(network, scale):
    model, trajectories = random_model(network), scale * diffusing(5)
    expected = paper_losses(model, trajectories)
    np.testing.assert_allclose(reported(model, Windows.of_trajectories(trajectories)), expected, rtol=1e-4)


def test_regulariser_sums_the_norms_of_every_matrix_but_k():
    model = random_model(CONVOLUTIONAL)
    layers = [
        layer
        for side in (model.coordinates.outer_encoder, model.coordinates.outer_decoder)
        for layer in side.convolutions + side.layers
    ]
    matrices = [model.coordinates.inner_encoder, model.coordinates.inner_decoder, *(layer.weight for layer in layers)]
    assert float(regulariser(model)) == pytest.approx(sum(map(np.linalg.norm, matrices)), rel=1e-5)


def test_sampled_loss_is_unbiased():
    model, data = random_model(), windows(6)
    settings = Training(batch_size=4, sampled_times=4)  # 4 strata do not divide 6 times
    batches = draw_batches(settings, data, 20_000, np.random.default_rng(0))
    estimates = np.asarray(jax.jit(jax.vmap(lambda batch: sampled_terms(model, data, batch, settings)))(batches), float)
    standard_error = estimates.std(axis=0) / np.sqrt(len(estimates))
    assert (standard_error < 0.005 * estimates.mean(axis=0)).all()
    assert (np.abs(estimates.mean(axis=0) - reported(model, data)) < 4 * standard_error).all()


@given(st.integers(1, 6), st.integers(1, 60))
def test_sampled_times_are_uniform(count, horizon):
    times = stratified_times(np.random.default_rng(0), (20_000,), count, horizon)
    shares = np.bincount(times.ravel()) / times.size
    assert shares[0] == 0
    np.testing.assert_allclose(shares[1:], np.full(horizon, 1 / horizon), atol=5 / np.sqrt(horizon * times.size))


def test_augmentation_moves_a_whole_trajectory_by_one_symmetry():
    trajectory = diffusing(1)
    data = Windows.of_trajectories(trajectory)
    settings = Training(batch_size=300, sampled_times=None, symmetries=("shift", "reflect"))
    batches = draw_batches(settings, data, 1, np.random.default_rng(0))
    states, _ = gather(data, jax.tree.map(lambda choices: choices[0], batches))
    images = [np.roll(u, shift, -1) for u in (trajectory[0], -trajectory[0, :, ::-1]) for shift in range(SIZE)]
    assert {state.tobytes() for state in np.asarray(states)} == {image.tobytes() for image in images}


def test_a_latent_offset_shrinks_the_linearity_loss_but_not_its_centred_form():
    plain = Autoencoder.create(DENSE, SIZE, SIZE, np.random.default_rng(0))
    last = plain.coordinates.outer_encoder.layers[-1]
    layers = (*plain.coordinates.outer_encoder.layers[:-1], dataclasses.replace(last, bias=last.bias + 30))
    offset = eqx.tree_at(lambda model: model.coordinates.outer_encoder.layers, plain, layers)
    data = windows(8)
    assert reported(offset, data)[4] < reported(plain, data)[4] / 100
    assert reported(offset, data, centred=True)[4] == pytest.approx(reported(plain, data, centred=True)[4], rel=1e-3)


def test_identity_like_start_is_the_appendixs():
    example = np.array([[1, 1, 1, 0, 0], [0, 1, 1, 1, 0], [0, 0, 1, 1, 1]]) / 3
    np.testing.assert_allclose(identity_like(3, 5), example)
    np.testing.assert_allclose(identity_like(5, 3), example.T)
    np.testing.assert_allclose(identity_like(4, 4), np.eye(4))


def test_ks_network_has_the_papers_layers():
    network = Autoencoder.create(
        Network(architecture="convolutional"), 128, 21, np.random.default_rng(0)
    ).coordinates.outer_encoder
    shapes = [layer.weight.shape for layer in network.convolutions + network.layers]
    assert shapes == [(4, 8), (4 * 8, 16), (4 * 16, 32), (4 * 32, 64), (16 * 64, 128), (128, 128)]
