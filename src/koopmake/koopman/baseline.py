"""DMD as a fair baseline."""

from collections.abc import Sequence

import numpy as np

from koopmake.koopman.assessment import mean_errors
from koopmake.koopman.dynamics import capped, matrix_of, spectral_radius
from koopmake.koopman.rollout import Rollout

GROWTH_CAPS = (np.inf, 1.03, 1.02, 1.01, 1.0, 0.99, 0.98, 0.96, 0.93, 0.9, 0.8, 0.7, 0.5, 0.3, 0.1)


def stabilised(model: Rollout, validation: Sequence[np.ndarray], largest: float = np.inf) -> Rollout:
    """With the cap on its growth that validates best. A one-step fit learns growth that never saturates."""
    limit = min(largest, spectral_radius(matrix_of(model.weights)))
    caps = [largest, *(cap for cap in GROWTH_CAPS if cap < limit)]
    candidates = [model._replace(weights=capped(model.weights, cap)) for cap in caps]
    return candidates[int(mean_errors(candidates, validation).argmin())]
