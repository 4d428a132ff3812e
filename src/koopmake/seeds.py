"""Random streams keyed by name, so that adding an experiment changes no other."""

import hashlib

import numpy as np


def random_stream(seed: int, *names: object) -> np.random.Generator:
    digest = hashlib.sha256("/".join(map(str, names)).encode()).digest()
    return np.random.default_rng([seed, int.from_bytes(digest)])
