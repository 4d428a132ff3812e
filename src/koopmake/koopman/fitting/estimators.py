"""Ways to estimate a linear model with a constant term. Each suits another kind of noise, and validation chooses."""

from typing import NamedTuple, Self, cast

import numpy as np

from koopmake.data.splitting import Runs
from koopmake.koopman.dmd import RIDGE, Decomposition, DrivenStep

FARTHEST_REST = 100.0
"""In units of the data's spread. From a farther origin, single precision would lose the data's own digits."""
NEAR_REST = 0.2
MOST_REGRESSORS = 600
MOST_OPTIMISED_RANK, MOST_OPTIMISED_SAMPLES = 64, 4000


class Affine(NamedTuple):
    """A linear step of the coordinates z of a state about `centre`, in an orthonormal `basis`.

    The step acts on z and a last coordinate that is always 1, which carries any drift.
    """

    centre: np.ndarray
    basis: np.ndarray
    matrix: np.ndarray
    drift: np.ndarray
    driven: DrivenStep | None = None
    """Its slopes, inputs and bilinear terms."""

    def forecast(self, histories: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        """The drives are scaled controls, and then functions of the parameters."""
        latent, path = (histories[:, -1, : len(self.centre)] - self.centre) @ self.basis, []
        drives = np.concatenate([histories[:, -1:, len(self.centre) :], ahead], axis=1)
        for step in range(ahead.shape[1]):
            pushed = self._pushed(latent, drives[:, step : step + 2]) if self.driven else 0
            path.append(latent := latent @ self.matrix.T + self.drift + pushed)
        return self.centre + np.tensordot(np.stack(path, axis=1), self.basis.T, 1)

    def _pushed(self, latent: np.ndarray, drives: np.ndarray) -> np.ndarray:
        _, slopes, inputs, bilinear = cast(DrivenStep, self.driven)
        count, whole = drives.shape[2] - len(slopes), np.column_stack([latent, np.ones(len(latent))])
        pushes = drives[..., :count].reshape(len(latent), -1)
        terms = zip(
            [*drives[:, 0, count:].T, *pushes.T], [*slopes, *([] if bilinear is None else bilinear)], strict=False
        )
        pushed = sum((factor[:, None] * (whole @ matrix.T) for factor, matrix in terms), 0 * whole)
        return (pushed if inputs is None else pushed + pushes @ inputs)[:, :-1]

    def about_rest(self) -> Self:
        """With its fixed point as the centre and no drift, unless it has none within reach."""
        stillness = np.eye(len(self.matrix)) - self.matrix
        left, values, right = np.linalg.svd(stillness)
        rest = right[values > 1e-7].T @ (left.T @ self.drift / np.maximum(values, 1e-7))[values > 1e-7]
        if np.linalg.norm(rest) > FARTHEST_REST or np.linalg.norm(stillness @ rest - self.drift) > 1e-7:
            return self
        moved = self._replace(centre=self.centre + self.basis @ rest, drift=0 * self.drift)
        if not self.driven:
            return moved
        shift, (_, slopes, _, bilinear) = np.eye(len(rest) + 1), self.driven
        shift[:-1, -1] = rest
        driven = self.driven._replace(
            slopes=[each @ shift for each in slopes], bilinear=None if bilinear is None else bilinear @ shift
        )
        return moved._replace(driven=driven)

    @property
    def has_constant(self) -> bool:
        """Whether it drifts, or its state of rest moves with the parameters."""
        return bool(
            self.drift.any()
            or any(np.abs(each[:, -1]).max() > 1e-7 for each in (self.driven.slopes if self.driven else ()))
        )

    @property
    def rank(self) -> int:
        return len(self.matrix) + self.has_constant

    def step(self, unit: float) -> DrivenStep:
        """For coordinates that are `unit` times z, and then the constant if there is one."""
        size, kept = len(self.matrix), slice(self.rank)
        units = np.r_[np.full(size, unit), 1]
        _, slopes, inputs, bilinear = self.driven or DrivenStep(self.matrix)
        if inputs is not None and bilinear is not None:
            inputs, bilinear = inputs + bilinear[..., -1], bilinear[..., :-1] @ np.eye(size, size + 1)

        def converted(matrices: np.ndarray) -> np.ndarray:
            return (units[:, None] * matrices / units)[..., kept, kept]

        return DrivenStep(
            converted(np.vstack([np.column_stack([self.matrix, self.drift]), np.eye(size + 1)[-1]])),
            [converted(each) for each in slopes],
            None if inputs is None else (inputs * units)[:, kept],
            None if bilinear is None else converted(bilinear),
        )


def _lagged(pieces: Runs, count: int) -> list[np.ndarray]:
    """The states that have `count` - 1 successors, and then each of those."""
    return [
        np.concatenate([piece[lag : max(len(piece) - count + 1, 0) + lag] for piece in pieces]) for lag in range(count)
    ]


class Estimators:
    """Of one set of stretches without gaps. A method gives None where its assumptions fail."""

    def __init__(self, pieces: Runs, precision: float, size: int, controls: int) -> None:
        """After its `size` coordinates, a sample has its scaled controls and then its functions of the parameters."""
        self._drives, self._controls = _lagged([piece[:, size:] for piece in pieces], 2), controls
        self.pieces = pieces = [piece[:, :size] for piece in pieces]
        now, later = _lagged(pieces, 2)
        self.centre, self.shift = now.mean(axis=0), (later - now).mean(axis=0)
        self.dmd = Decomposition.of((now - self.centre, later - self.centre - self.shift))
        self.usable_rank = max(1, int((self.dmd.energies > (10 * precision) ** 2 * self.dmd.energies[0]).sum()))

    def least_squares(self, rank: int) -> Affine:
        """Right for a system that noise drives. Noise in the measurements makes it decay too fast."""
        basis = self.dmd.directions[:, :rank]
        return Affine(self.centre, basis, self.dmd.matrix(rank), basis.T @ self.shift)

    def driven(self, rank: int, rows: tuple[int, int], *, is_bilinear: bool) -> Affine | None:
        """Least squares with drives. `rows` says whether the controls of the row before act, and those of the same."""
        drives, basis = np.stack(self._drives, axis=1), self.dmd.directions[:, :rank]
        controls, features = drives[..., : self._controls] * np.array(rows)[:, None], drives[:, 0, self._controls :]
        if (rank + 1) * (1 + features.shape[1] + is_bilinear * sum(rows) * self._controls) > min(
            MOST_REGRESSORS, len(drives)
        ):
            return None
        now, later = (
            np.column_stack([(each - self.centre) @ basis, np.ones(len(each))]) for each in _lagged(self.pieces, 2)
        )
        step = DrivenStep.of(
            (now, later), controls if self._controls else None, features, 1e-24, is_bilinear=is_bilinear
        )
        return Affine(self.centre, basis, step.matrix[:-1, :-1], step.matrix[:-1, -1], step)

    def exact(self, rank: int) -> Affine:
        """The same, with modes that span the later state of each pair (Tu et al., 2014)."""
        basis, triangle = np.linalg.qr(self.dmd.successors(rank))
        step = triangle @ self.dmd.directions[:, :rank].T
        return Affine(self.centre + self.shift, basis, step @ basis, step @ self.shift)

    def equilibrium(self, guess: np.ndarray, rank: int) -> np.ndarray:
        """The state of rest near `guess`. A nonlinear system is linear only near it, so near states count most."""
        basis = self.dmd.directions[:, : min(rank, self.usable_rank)]
        now, later = (states - self.centre for states in _lagged(self.pieces, 2))
        now, later, rest = now @ basis, later @ basis, (guess - self.centre) @ basis
        for _ in range(6):
            weights = 1 / (((now - rest) ** 2).sum(axis=1, keepdims=True) + NEAR_REST**2)
            middle, next_middle = (np.average(states, 0, weights[:, 0] ** 2) for states in (now, later))
            matrix = Decomposition.of(((now - middle) * weights, (later - next_middle) * weights)).whole_matrix(RIDGE)
            rest = Affine(middle, np.eye(len(matrix)), matrix, next_middle - middle).about_rest().centre
        return self.centre + basis @ rest

    def _latent(self, rank: int) -> Runs:
        return [(piece - self.centre) @ self.dmd.directions[:, :rank] for piece in self.pieces]

    def instrumental(self, rank: int) -> Affine | None:
        """Least squares on the part of each state that the one before it explains, which holds no measurement noise."""
        lagged = _lagged(self._latent(rank), 3)
        if len(lagged[0]) <= 2 * rank:
            return None
        earlier, now, later = (states - states.mean(axis=0) for states in lagged)
        instruments = np.linalg.qr(earlier)[0]
        matrix = Decomposition.of((instruments.T @ now, instruments.T @ later)).whole_matrix(1e-20)
        drift = lagged[2].mean(axis=0) - matrix @ lagged[1].mean(axis=0)
        return self.least_squares(rank)._replace(matrix=matrix, drift=drift)

    def optimised(self, rank: int) -> Affine | None:
        """Exponentials fitted to whole runs (Askham and Kutz, 2018). Best where noise is only in the measurements."""
        start, latent = self.instrumental(rank), self._latent(rank)
        length = min(int(np.quantile([len(piece) for piece in latent], 0.75, method="higher")), MOST_OPTIMISED_SAMPLES)
        if start is None or rank > MOST_OPTIMISED_RANK or length <= 2 * rank + 2:
            return None
        runs = np.stack(
            [piece[-length:] for piece in latent if len(piece) >= length][: MOST_OPTIMISED_SAMPLES // length], axis=1
        )
        factors = np.linalg.eigvals(start.matrix).astype(complex)
        rates = np.log(np.clip(np.abs(factors), 1e-3, np.exp(5 / length))) + 1j * np.angle(factors)
        # A rate that is slightly off loses the phase of a long run, so the run is let in bit by bit.
        for part in sorted({min(length, max(length // 4**power, 8 * rank)) for power in range(4)}):
            rates, amplitudes, misfit = _fit_rates(runs[:part].reshape(part, -1), rates)
        # Noise that drives the system adds up along a run, and then single steps fit better than whole runs do.
        plain = self.least_squares(rank)
        if not misfit <= ((runs[1:] - runs[:-1] @ plain.matrix.T - plain.drift) ** 2).sum():
            return None
        amplitudes = amplitudes.reshape(rank + 1, -1, rank)
        modes = np.linalg.svd(amplitudes[:-1], full_matrices=False)[2][:, 0].T
        matrix = (modes * np.exp(rates) @ np.linalg.pinv(modes)).real
        rest = amplitudes[-1].real.mean(axis=0)
        return plain._replace(matrix=matrix, drift=rest - matrix @ rest)


def _fit_rates(series: np.ndarray, rates: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Variable projection by Levenberg-Marquardt: the rates, their amplitudes and a constant's, and the misfit."""
    times = np.arange(len(series))[:, None]

    def projected(rates: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        waves = np.exp(times * np.append(np.minimum(rates.real, 50 / len(times)) + 1j * rates.imag, 0))
        solved = np.linalg.lstsq(waves, np.hstack([series, times * waves[:, :-1]]))[0]
        amplitudes, absorbed = np.split(solved, [series.shape[1]], axis=1)
        return rates, amplitudes, series - waves @ amplitudes, times * waves[:, :-1] - waves @ absorbed

    best, damping = projected(rates), 1e-3
    for _ in range(20):
        rates, amplitudes, residual, slopes = best
        curvature = (slopes.conj().T @ slopes) * (amplitudes[:-1] @ amplitudes[:-1].conj().T).conj()
        gradient = ((slopes.conj().T @ residual) * amplitudes[:-1].conj()).sum(axis=1)
        tried = projected(rates + np.linalg.lstsq(curvature + damping * np.diag(np.diag(curvature)), gradient)[0])
        ratio = np.linalg.norm(tried[2]) / (np.linalg.norm(residual) or 1)
        best, damping = (tried, damping / 10) if ratio < 1 else (best, damping * 10)
        if abs(ratio - 1) < 1e-6:
            break
    return best[0], best[1], float(np.linalg.norm(best[2]) ** 2)
