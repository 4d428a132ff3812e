"""The whole state from a few noisy measurements, by a Kalman smoother in the latent state.

The dynamics there are linear. Where the decoder is not, the smoother is iterated about its own estimate.
"""

from functools import cache
from typing import Any, NamedTuple, Self

import jax
import numpy as np
import scipy.linalg
import scipy.optimize
import xarray as xr

from koopmake.data.limits import require_at_most
from koopmake.data.quantities import SAMPLED_VALUES
from koopmake.data.scoring import states_in
from koopmake.data.splitting import FEWEST_TRAJECTORIES, Runs, typical_length, windows_of
from koopmake.koopman.autoencoder import Autoencoder, precise_jit
from koopmake.koopman.frame import TYPICAL_SIZE, Frame
from koopmake.koopman.rollout import Rollout
from koopmake.storage.weights import restore_tree, tree_variables

PREFIX = "statistics"
WHOLE_RANK, MOST_DIRECTIONS, MOST_DIRECTION_VALUES = 256, 96, 2_000_000
"""A larger latent state is estimated in its leading directions."""
MOST_STEPS = 4000
MOST_NOISES = 6
"""With more quantities than this, they share one relative level of noise."""
FREEDOM = np.log(1e4)
"""Of a linear model's disturbance, which holds the noise of its training data too."""
AGES = 12
PASSES, DAMPING = 6, 0.7
LEAST_NONLINEAR_NOISE = 1e-3
"""Of the variance. It stands for the error of linearising the decoder."""
TUNING_WORK = 3_000_000
"""Samples times the squared number of directions, on which the levels of noise are found."""
MOST_ENTRIES = 100_000_000


def _leading(centred: np.ndarray) -> np.ndarray:
    """The principal directions of some rows, as rows, from a random sketch."""
    most = int(np.clip(MOST_DIRECTION_VALUES // centred.shape[1], 4, MOST_DIRECTIONS))
    span = np.linalg.qr((np.random.default_rng(0).standard_normal((2 * most, len(centred))) @ centred).T)[0]
    return (span @ np.linalg.svd(centred @ span, full_matrices=False)[2][:most].T).T.astype(np.float32)


def _unexplained(rollout: Rollout, runs: Runs, mean: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """In squared units of the frame."""
    frame, length = rollout.frame, min(AGES, typical_length(runs))
    if frame.past or len(runs) < FEWEST_TRAJECTORIES:
        return np.zeros(1)
    rows = np.array([run[:length] for run in runs if len(run) >= length])
    states, features = (
        states_in(rows, frame.drive_count),
        frame.inputs(rows[:, None, :1, rows.shape[-1] - frame.drive_count :]).features,
    )
    returned = rollout.decode(mean + (rollout.encode(states, features) - mean) @ directions.T @ directions, features)
    lost = np.mean(((frame.scaled(returned) - frame.scaled(states)) / TYPICAL_SIZE) ** 2, axis=(0, 2))
    return np.maximum(lost - lost[-1], 0)


class Statistics(NamedTuple):
    """Of the latent state in training."""

    mean: np.ndarray
    directions: np.ndarray
    """(direction, rank), orthonormal. The next two are in these."""
    covariance: np.ndarray
    disturbance: np.ndarray
    """The covariance of what one step misses."""
    usual: np.ndarray
    variations: np.ndarray
    """Of what the networks see, with the runs' first samples well represented: the mean, and the principal directions
    times their deviations.
    """
    unexplained: np.ndarray
    """For each of a run's first samples, how much more of it a round trip loses than of later ones. Rough starts may
    hold what the latent state cannot.
    """

    @classmethod
    def of(cls, rollout: Rollout, runs: Runs) -> Self:
        frame, rank = rollout.frame, rollout.weights.rank
        count = int(np.clip(SAMPLED_VALUES // (2 * max(rank, frame.delays * runs[0].shape[1])), 20, MOST_STEPS))
        runs = [run for run in runs if len(run) > frame.delays]
        windows = np.array(
            windows_of(runs, frame.delays, count) + [run[: frame.delays + 1] for run in runs[: count // 2]]
        )
        inputs = rollout.inputs_of(windows[:, :-1], windows[:, -1:, windows.shape[-1] - frame.drive_count :])
        now, later = (rollout.encode(frame.latest_vector(rows), inputs.features) for rows in (windows[:, :-1], windows))
        mean = now.mean(axis=0, dtype=float)
        directions = np.eye(rank, dtype=np.float32) if rank <= WHOLE_RANK else _leading(now - mean)
        inside = (now - mean) @ directions.T
        misses = (later - rollout.advance(mean + inside @ directions, np.ones(1), inputs)[:, 0]).astype(
            float
        ) @ directions.T
        seen = frame.seen(frame.latest_vector(windows[:, :-1]))
        variations = _leading(centred := seen - seen.mean(axis=0))
        variations *= (centred @ variations.T).std(axis=0)[:, None]
        moments = (part.T @ part / len(now) for part in (inside, misses))
        return cls(
            mean,
            directions,
            next(moments),
            next(moments),
            seen.mean(axis=0),
            variations,
            _unexplained(rollout, runs[: count // AGES], mean, directions),
        )

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self | None:
        return restore_tree(cls(*[...] * len(cls._fields)), dataset, PREFIX) if f"{PREFIX}.mean" in dataset else None  # type: ignore[arg-type]

    @classmethod
    def uninformed(cls, rollout: Rollout) -> Self:
        """For a file that holds none: white noise of the usual size, which each step disturbs a little."""
        seen = TYPICAL_SIZE * np.random.default_rng(0).standard_normal(
            (4 * rollout.weights.size + 64, rollout.weights.size)
        )
        latent = Rollout(rollout.weights, Frame()).encode(seen).astype(float)
        covariance = np.atleast_2d(np.cov(latent.T))
        return cls(
            latent.mean(axis=0),
            np.eye(len(covariance)),
            covariance,
            1e-3 * covariance,
            0 * seen[0],
            TYPICAL_SIZE * np.eye(len(seen[0])),
            np.zeros(1),
        )

    def to_dataset(self) -> xr.Dataset:
        return xr.Dataset(tree_variables(self, PREFIX))


@precise_jit
def decoder_slopes(weights: Autoencoder, latent: Any, directions: Any) -> tuple[Any, Any]:
    """What the networks give at one latent state, and its change along each direction."""
    seen, change = jax.linearize(weights.decode, latent)
    return seen, jax.vmap(change)(directions)


@precise_jit
def _encoder_slopes(weights: Autoencoder, seen: Any, directions: Any) -> tuple[Any, Any]:
    latent, change = jax.linearize(weights.encode, seen)
    return latent, jax.vmap(change)(directions)


def _regular(covariance: np.ndarray) -> np.ndarray:
    return covariance + (1e-13 * covariance.trace() + 1e-300) * np.eye(len(covariance))


class Evidence(NamedTuple):
    """What the measurements y = H a + noise say of the coordinates a, for each time and each level of noise."""

    information: np.ndarray
    """H'H"""
    pull: np.ndarray
    """H'y"""
    energy: np.ndarray
    """y'y"""
    number: np.ndarray


class Filtered(NamedTuple):
    surprise: float
    """Twice the negative log likelihood."""
    means: np.ndarray
    covariances: np.ndarray


class Smoother:
    """For one run, with no parameters left. Each feature has a unit of noise in `units`, and a level in `levels`."""

    def __init__(
        self,
        rollout: Rollout,
        statistics: Statistics,
        run: np.ndarray,
        units: np.ndarray,
        levels: np.ndarray,
        *,
        is_linear: bool,
    ) -> None:
        self._rollout, self._statistics, self._units, self._levels, self._is_linear = (
            rollout,
            statistics,
            units,
            levels,
            is_linear,
        )
        mean, directions = statistics.mean, statistics.directions
        require_at_most(
            len(run) * (levels.max() + 3) * len(directions) ** 2,
            MOST_ENTRIES,
            "numbers in the smoother's covariances",
            "Estimate a long series in parts.",
        )
        self._measured, self.path = run[:, : len(units)], np.zeros((len(run), len(directions)))
        stepped = rollout.advance(np.vstack([mean, directions]), np.ones(1))[:, 0].astype(float)
        self._matrix, self._drift = directions @ stepped[1:].T, directions @ (stepped[0] - mean)
        self._controls = rollout.frame.controls and rollout.frame.controls(run[:, len(units) :])
        self._prior = 0 * self.path[0], statistics.covariance
        usual = TYPICAL_SIZE * (1 if rollout.frame.scale is None else rollout.frame.scale[rollout.frame.newest].max())
        self._unexplained = np.pad(statistics.unexplained, (0, len(run)))[: len(run)] * (usual / units.max()) ** 2
        self._forcing = jax.device_get(rollout.weights.forcing)
        self._slopes = cache(self._linearised) if is_linear else self._linearised

    def _step(self, time: int) -> tuple[np.ndarray, np.ndarray]:
        """The matrix and the offset that lead from that sample to the next."""
        if self._controls is None:
            return self._matrix, self._drift
        mean, directions = self._statistics[:2]
        added = (
            self._forcing.added(np.vstack([mean, mean + directions]), self._controls[time : time + 2].reshape(1, -1))
            @ directions.T
        )
        return self._matrix + (added[1:] - added[0]).T if len(added) > 1 else self._matrix, self._drift + added[0]

    def _start_about(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first latent state is an encoding. As an offset and a slope, about the state with these variations."""
        mean, directions, _, _, usual, variations, _ = self._statistics
        latent, slopes = _encoder_slopes(
            self._rollout.weights, (usual + weights @ variations).astype(np.float32), variations.astype(np.float32)
        )
        slopes = np.asarray(slopes, float) @ directions.T
        return (np.asarray(latent) - mean) @ directions.T - weights @ slopes, slopes

    def latent(self) -> np.ndarray:
        return self._statistics.mean + self.path @ self._statistics.directions

    def _linearised(self, time: int | None) -> tuple[np.ndarray, np.ndarray]:
        """The decoder as an offset and (direction, feature), about the present estimate."""
        mean, directions = self._statistics[:2]
        about = 0 * self.path[0] if time is None else self.path[time]
        seen, slopes = decoder_slopes(
            self._rollout.weights, (mean + about @ directions).astype(np.float32), directions.astype(np.float32)
        )
        slopes = self._rollout.frame.response(np.asarray(slopes, float))
        return self._rollout.frame.restored(np.asarray(seen, float)) - about @ slopes, slopes

    def _evidence(self) -> Evidence:
        shape, size = (len(self.path), self._levels.max() + 1), self.path.shape[1]
        evidence = Evidence(np.zeros((*shape, size, size)), np.zeros((*shape, size)), np.zeros(shape), np.zeros(shape))
        is_known = ~np.isnan(self._measured) & (self._units > 0)
        for time in np.flatnonzero(is_known.any(axis=1)).tolist():
            offset, slopes = self._slopes(None if self._is_linear else time)
            for level in range(shape[1]):
                at = np.flatnonzero(is_known[time] & (self._levels == level))
                gains, misses = (
                    slopes[:, at] / self._units[at],
                    (self._measured[time, at] - offset[at]) / self._units[at],
                )
                for total, part in zip(
                    evidence, (gains @ gains.T, gains @ misses, misses @ misses, len(at)), strict=True
                ):
                    total[time, level] = part
        return evidence

    def _filtered(self, evidence: Evidence, variances: np.ndarray, stop: int | None = None) -> Filtered:
        """`variances` holds those of the levels of noise, and last a factor on the disturbance."""
        noises = variances[:-1] + self._unexplained[:stop, None]
        information, pull, energy = (np.einsum("tl...,tl->t...", part[:stop], 1 / noises) for part in evidence[:3])
        surprise = float((evidence.number[:stop] * np.log(noises)).sum())
        (mean, covariance), identity = self._prior, np.eye(self.path.shape[1])
        means, covariances = np.empty_like(pull), np.empty_like(information)
        for time in range(len(pull)):
            if time:
                matrix, offset = self._step(time - 1)
                mean, covariance = matrix @ mean + offset, matrix @ covariance @ matrix.T + self._disturbance(variances)
            factors, _, covariance, _ = scipy.linalg.lapack.dgesv(identity + covariance @ information[time], covariance)
            covariance, residual = (covariance + covariance.T) / 2, pull[time] - information[time] @ mean
            change = covariance @ residual
            surprise += (
                np.log(np.abs(factors.diagonal())).sum()
                + energy[time]
                - mean @ (pull[time] + residual)
                - residual @ change
            )
            means[time] = mean = mean + change
            covariances[time] = covariance
        return Filtered(surprise, means, covariances)

    def _disturbance(self, variances: np.ndarray) -> np.ndarray:
        return variances[-1] * self._statistics.disturbance + 1e-12 * self._statistics.covariance

    def _likeliest(self, evidence: Evidence, start: np.ndarray | None, *, is_noise_known: bool) -> np.ndarray:
        """The variances under which the measurements surprise least."""
        first = int(evidence.number.any(axis=1).argmax())
        stop, levels = first + int(np.clip(TUNING_WORK // self.path.shape[1] ** 2, 60, 400)), evidence.number.shape[1]

        def surprise(logarithms: np.ndarray) -> float:
            with np.errstate(all="ignore"):
                value = self._filtered(evidence, np.exp(logarithms), stop).surprise
            return float(np.nan_to_num(value, nan=1e300))

        noises = [0.0] if is_noise_known else np.log([1e-6, 1e-4, 1e-2, 0.3])
        guesses = [np.r_[np.full(levels, noise), 0] for noise in noises] if start is None else [np.log(start)]
        least = 1e-8 if self._is_linear else LEAST_NONLINEAR_NOISE
        freedom = FREEDOM if self._is_linear else 0
        bounds = [(0, 0) if is_noise_known else (np.log(least), np.log(100))] * levels + [(-freedom, freedom)]
        options = {"eps": 1e-2, "ftol": 1e-3, "maxfun": (10 if self._is_linear else 4) * (levels + 2)}
        guess = np.clip(min(guesses, key=surprise), *np.transpose(bounds))
        return np.exp(scipy.optimize.minimize(surprise, guess, method="L-BFGS-B", bounds=bounds, options=options).x)

    def _backwards(self, filtered: Filtered, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rauch, Tung and Striebel's pass."""
        _, means, covariances = filtered
        for time in reversed(range(len(means) - 1)):
            matrix, offset = self._step(time)
            carried = matrix @ covariances[time]
            expected = carried @ matrix.T + self._disturbance(variances)
            gain = np.linalg.solve(_regular(expected), carried).T
            means[time] += gain @ (means[time + 1] - matrix @ means[time] - offset)
            covariances[time] += gain @ (covariances[time + 1] - expected) @ gain.T
        return means, covariances

    def smooth(self, *, is_noise_known: bool) -> None:
        """Set `path` and `covariances`. After a linear pass, each is a damped step of Gauss and Newton's method."""
        variances, weights = None, np.zeros(len(self._statistics.variations))
        for number in range(1 if self._is_linear else PASSES):
            if number:
                offset, slopes = self._start_about(weights)
                self._prior = offset, slopes.T @ slopes + self._statistics.disturbance
            evidence = self._evidence()
            if variances is None or number == PASSES // 2:
                variances = self._likeliest(evidence, variances, is_noise_known=is_noise_known)
            means, self.covariances = self._backwards(self._filtered(evidence, variances), variances)
            if number:
                weights += DAMPING * (slopes @ np.linalg.solve(_regular(self._prior[1]), means[0] - offset) - weights)
            self.path = self.path + (DAMPING if number else 1) * (means - self.path)

    def deviations(self) -> np.ndarray:
        """(time, feature), of the estimate."""
        slopes = (self._slopes(None if self._is_linear else time)[1] for time in range(len(self.path)))
        return np.sqrt(
            [
                np.maximum((own * (each @ own)).sum(axis=0), 0)
                for each, own in zip(self.covariances, slopes, strict=True)
            ]
        )
