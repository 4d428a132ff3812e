"""The Koopman model file: weights, and the settings needed to rebuild the network around them."""

import numpy as np
import xarray as xr

from koopmake.koopman.autoencoder import Autoencoder
from koopmake.koopman.settings import Network
from koopmake.trees import restore_tree, tree_variables

KIND = "koopman autoencoder"
FORMAT_VERSION = 2
"""Version 2 only added to version 1: the equivariant model, and a user's layout and frame."""


def to_dataset(model: Autoencoder, network: Network, dt: float) -> xr.Dataset:
    attrs = {
        "kind": KIND,
        "format_version": FORMAT_VERSION,
        "network": network.model_dump_json(),
        "size": model.size,
        "rank": model.rank,
        "dt": dt,
    }
    return xr.Dataset(tree_variables(model, "weights"), attrs=attrs)


def from_dataset(dataset: xr.Dataset) -> Autoencoder:
    network = Network.model_validate_json(dataset.attrs["network"])
    size, rank = int(dataset.attrs["size"]), int(dataset.attrs["rank"])
    return restore_tree(Autoencoder.create(network, size, rank, np.random.default_rng(0)), dataset, "weights")
