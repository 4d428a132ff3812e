"""DMD as a fair baseline."""

import numpy as np

from koopmake.koopman.autoencoder import Autoencoder
from koopmake.koopman.dynamics import capped, matrix_of, spectral_radius
from koopmake.koopman.evaluation import evaluate
from koopmake.koopman.windows import Windows

GROWTH_CAPS = (np.inf, 1.03, 1.02, 1.01, 1.0, 0.99, 0.98, 0.96, 0.93, 0.9, 0.8, 0.7, 0.5, 0.3, 0.1)


def stabilised(model: Autoencoder, validation: Windows, largest: float = np.inf) -> Autoencoder:
    """With the cap on its growth that validates best. A one-step fit learns growth that never saturates."""
    limit = min(largest, spectral_radius(matrix_of(model)))
    candidates = [capped(model, largest), *(capped(model, cap) for cap in GROWTH_CAPS if cap < limit)]
    losses = [evaluate(candidate, validation, ("prediction",))["prediction"].mean() for candidate in candidates]
    return candidates[int(np.nan_to_num(losses, nan=np.inf).argmin())]
