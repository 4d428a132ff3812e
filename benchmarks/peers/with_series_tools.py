"""One measured series, by statsmodels' autoregression or by reservoirpy. Each one's search is on the clock."""

import json
import time
from collections.abc import Callable
from itertools import product

import numpy as np
from reservoirpy.nodes import Reservoir, Ridge
from statsmodels.tsa.ar_model import ar_select_order

given = dict(np.load("inputs.npz"))
mean, deviation, steps = given["series"].mean(), given["series"].std(), int(given["steps"])
series, histories = ((given[name] - mean) / deviation for name in ("series", "histories"))
Continuation = Callable[[np.ndarray], np.ndarray]


def autoregression() -> Continuation:
    result = ar_select_order(series[:, 0], min(60, len(series) // 4), ic="aic").model.fit()
    return lambda history: result.apply(history[:, 0]).forecast(steps)[:, None]


def echo_state(known: np.ndarray, radius: float, input_scale: float, ridge: float) -> Continuation:
    reservoir, readout = Reservoir(300, sr=radius, input_scaling=input_scale, bias=0.3, seed=0), Ridge(ridge=ridge)
    readout.fit(reservoir.run(known[:-1]), known[1:], warmup=20)

    def continued(history: np.ndarray) -> np.ndarray:
        reservoir.run(history[-60:-1])
        states = [history[-1]]
        for _ in range(steps):
            states.append(readout.step(reservoir.step(states[-1])))
        return np.array(states[1:])

    return continued


def tuned_echo_state() -> Continuation:
    head = 4 * len(series) // 5

    def tail_error(settings: tuple[float, float, float]) -> float:
        model, origins = echo_state(series[:head], *settings), np.linspace(head, len(series) - steps, 8).astype(int)
        return float(np.mean([(model(series[:origin]) - series[origin : origin + steps]) ** 2 for origin in origins]))

    return echo_state(series, *min(product((0.5, 0.95), (0.1, 0.5), (1e-6, 1e-3, 1e-1)), key=tail_error))


began = time.process_time()
model = autoregression() if given["tool"] == "statsmodels" else tuned_echo_state()
seconds = time.process_time() - began
np.save("forecast.npy", mean + deviation * np.array([model(history) for history in histories]))
print(json.dumps({"seconds": seconds}))
