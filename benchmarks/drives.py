"""Controls against pykoop, a parameter against interpolated DMD, and sensors against gappy POD."""

import runpy
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import koopmake
from koopmake.systems.equations import ExponaxSimulation
from koopmake.systems.exponax_steppers import simulate_exponax
from measuring import beside, cold, miss, run_peer, timed, trajectories

VISCOSITIES, UNSEEN = (0.1, 0.2, 0.4, 0.8), 0.3
SENSORS = np.arange(0, 128, 16)


def _controls() -> Iterator[dict[str, Any]]:
    experiments = runpy.run_path(str(Path(__file__).parents[1] / "examples/steer_duffing.py"))["experiments"]
    (train, forces), (test, later) = experiments(100, 1), (part[:, :51] for part in experiments(20, 2))
    for fit, relifts in ((koopmake.fit, False), (koopmake.fit_forecaster, True)):
        model, seconds = cold(fit, train, controls=forces, **{} if relifts else {"progress": False})
        inputs = {"train": train, "train_controls": forces, "starts": test[:, 0], "controls": later, "relifts": relifts}
        forecast, peer = run_peer("with_pykoop.py", **inputs)
        ours = miss(model.forecast(test[:, :1], 50, controls=later), test[:, 1:]), seconds
        yield {"job": f"Duffing, {fit.__name__}"} | beside(ours, (miss(forecast[:, 1:], test[:, 1:]), peer["seconds"]))


def _burgers(viscosity: float, count: int) -> np.ndarray:
    settings = ExponaxSimulation(
        equation="Burgers",
        parameters={"diffusivity": viscosity},
        length=2 * np.pi,
        dt=0.1,
        snapshots=31,
        trajectories=count,
    )
    return np.concatenate(list(simulate_exponax(settings, np.random.default_rng(int(100 * viscosity))).blocks))


def _parameter() -> dict[str, Any]:
    runs, test = [_burgers(each, 60) for each in VISCOSITIES], _burgers(UNSEEN, 30)
    model, seconds = cold(koopmake.fit, np.concatenate(runs), parameters=np.repeat(VISCOSITIES, 60), progress=False)

    def interpolated() -> np.ndarray:
        neighbours = (
            np.linalg.lstsq(each[:, :-1].reshape(-1, 64), each[:, 1:].reshape(-1, 64), 1e-3)[0] for each in runs[1:3]
        )
        step = np.mean(list(neighbours), axis=0)
        return np.stack([test[:, 0] @ np.linalg.matrix_power(step, power) for power in range(31)], axis=1)

    forecast, spent = timed(interpolated)
    return {"job": "Burgers at an unseen viscosity"} | beside(
        (miss(model.predict(test[:, 0], 30, parameters=UNSEEN), test), seconds), (miss(forecast, test), spent)
    )


def _sensors() -> dict[str, Any]:
    train, (tuning, test) = (
        trajectories("burgers-data3-train")[:3000],
        np.split(trajectories("burgers-data3-validation")[:90], [60]),
    )
    model, random = koopmake.fit(train, time_axis=1, trajectory_axis=0, progress=False), np.random.default_rng(0)

    def measured(runs: np.ndarray) -> np.ndarray:
        return runs[..., SENSORS] + 0.01 * train.std() * random.normal(size=runs[..., SENSORS].shape)

    modes = np.linalg.svd(train[:600].reshape(-1, 128), full_matrices=False)[2]
    maps = [np.linalg.pinv(modes[:count, SENSORS]) @ modes[:count] for count in range(1, len(SENSORS) + 1)]
    best, observed = min(maps, key=lambda each: miss(measured(tuning) @ each, tuning)), np.full(test.shape, np.nan)
    observed[..., SENSORS] = measured(test)
    (ours, seconds), (theirs, spent) = (
        timed(lambda: model.estimate(observed)),
        timed(lambda: observed[..., SENSORS] @ best),
    )
    return {"job": "Burgers from 8 sensors"} | beside((miss(ours, test), seconds), (miss(theirs, test), spent))


def rows() -> Iterator[dict[str, Any]]:
    yield from _controls()
    yield _parameter()
    yield _sensors()
