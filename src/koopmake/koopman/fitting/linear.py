"""The linear models that rival the network."""

from typing import NamedTuple, Self

import numpy as np

from koopmake.data.scoring import Trial
from koopmake.data.splitting import Runs
from koopmake.koopman.autoencoder import Autoencoder
from koopmake.koopman.dmd import Decomposition
from koopmake.koopman.dynamics import DenseDynamics
from koopmake.koopman.fitting.scaling import sampled_pairs
from koopmake.koopman.frame import Frame
from koopmake.koopman.rollout import Rollout
from koopmake.koopman.settings import LINEAR

NEARLY_AS_GOOD = 1.25


class Estimator(NamedTuple):
    is_exact: bool
    """Whether the modes span the later snapshots of each pair (Tu et al., 2014) or the earlier ones."""
    cap: float


class LinearFits(NamedTuple):
    frame: Frame
    dmd: Decomposition
    usable_rank: int

    @classmethod
    def of(cls, runs: Runs, frame: Frame, most: int) -> Self:
        dmd = Decomposition.of(sampled_pairs(runs, frame, most), most)
        return cls(frame, dmd, int((dmd.energies > (10 * np.finfo(runs[0].dtype).eps) ** 2 * dmd.energies[0]).sum()))

    def model(self, rank: int, variant: Estimator) -> Rollout:
        basis, k = self.dmd.directions[:, :rank], self.dmd.matrix(rank)
        if variant.is_exact:
            basis, triangle = np.linalg.qr(self.dmd.successors(rank))
            k = triangle @ self.dmd.directions[:, :rank].T @ basis
        blank = Autoencoder.create(LINEAR, rank, rank, np.random.default_rng(0))
        return Rollout(blank.with_dynamics(DenseDynamics.nearest(k)), self.frame.onto(basis)).capped(variant.cap)

    def validated_rank(self, validation: Trial, largest: int) -> int:
        """The lowest rank that forecasts nearly as well as any."""
        models = (self.model(rank + 1, Estimator(False, np.inf)) for rank in range(min(largest, self.usable_rank)))
        errors = np.array([*(validation.mean_error(model.forecast) for model in models), np.inf])
        return 1 + int((errors / NEARLY_AS_GOOD <= errors.min() + 1e-12).argmax())
