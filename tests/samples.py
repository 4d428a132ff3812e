"""Small data and models for tests."""

import jax
import numpy as np

from koopmake.koopman.autoencoder import Autoencoder
from koopmake.koopman.settings import Network
from koopmake.koopman.windows import Windows

SIZE = 16
DENSE = Network(architecture="dense", hidden_layers=1, width=8)


def random_model(network=DENSE, rank=5, seed=0, size=SIZE):
    """Every weight and bias is off its start, so that no term vanishes."""
    random = np.random.default_rng(seed)
    model = Autoencoder.create(network, size, rank, random)
    return jax.tree.map(lambda leaf: leaf + 0.05 * random.standard_normal(leaf.shape, np.float32), model)


def diffusing(count, snapshots=7, seed=0):
    """Noise under an exactly linear, shift-invariant decay: mode k shrinks by exp(-k^2 / 50) a step."""
    spectrum = np.fft.rfft(np.random.default_rng(seed).normal(size=(count, 1, SIZE)))
    decay = np.exp(-(np.arange(SIZE // 2 + 1) ** 2) / 50 * np.arange(snapshots)[:, None])
    return np.fft.irfft(spectrum * decay).astype(np.float32)


def windows(count, seed=0):
    return Windows.of_trajectories(np.tanh(diffusing(count, seed=seed)))


def same_weights(first, second):
    return all(map(np.array_equal, jax.tree.leaves(first), jax.tree.leaves(second)))
