"""The Koopman model file: weights, and the settings needed to rebuild the network around them."""

import numpy as np
import xarray as xr

from koopmake.koopman.autoencoder import Autoencoder
from koopmake.koopman.settings import Network
from koopmake.model_formats import KOOPMAN
from koopmake.trees import restore_tree, tree_variables


def to_dataset(model: Autoencoder, network: Network, dt: float) -> xr.Dataset:
    attrs = KOOPMAN._asdict() | {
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
