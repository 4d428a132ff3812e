"""Steers a Duffing oscillator to a target by differentiating a Koopman model's forecast, and checks the result."""

import jax
import jax.numpy as jnp
import numpy as np
import optax

import koopmake

DT, STEPS = 0.1, 40
START, TARGET = np.array([-0.5, 0.0]), np.array([0.6, 0.0])


def simulate(states: np.ndarray, forces: np.ndarray) -> np.ndarray:
    """The true equation, x'' = -0.3 x' - x - 0.5 x^3 + force. The force in a row acts until the next row."""

    def slope(states: np.ndarray, force: np.ndarray) -> np.ndarray:
        position, speed = states.T
        return np.stack([speed, -0.3 * speed - position - 0.5 * position**3 + force], axis=-1)

    path = [states]
    for force in forces[..., :-1, 0].T:
        first = slope(states, force)
        second = slope(states + DT / 2 * first, force)
        third = slope(states + DT / 2 * second, force)
        path.append(states := states + DT / 6 * (first + 2 * second + 2 * third + slope(states + DT * third, force)))
    return np.stack(path, axis=-2)


def experiments(count: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Runs of 101 samples from random starts, and their random forces, each held for five steps."""
    random = np.random.default_rng(seed)
    forces = random.uniform(-1, 1, (count, 21, 1)).repeat(5, axis=1)[:, :101]
    return simulate(random.uniform(-1, 1, (count, 2)), forces), forces


def steer(model: koopmake.KoopmanModel) -> np.ndarray:
    """The forces that bring START to TARGET, with little effort and within the range that the model has seen."""

    def cost(forces: jax.Array) -> jax.Array:
        end = model.predict(jnp.asarray(START), STEPS, controls=forces)[-1]
        return ((end - TARGET) ** 2).sum() + 1e-3 * (forces**2).mean()

    optimiser, gradient, forces = optax.adam(0.02), jax.jit(jax.grad(cost)), jnp.zeros((STEPS + 1, 1))
    state = optimiser.init(forces)
    for _ in range(200):
        update, state = optimiser.update(gradient(forces), state)
        forces = jnp.clip(forces + update, -1, 1)
    return np.asarray(forces)


def main(**options: object) -> float:
    """How far from the target the true oscillator ends."""
    runs, forces = experiments(100)
    model = koopmake.fit(runs, dt=DT, controls=forces, **options)
    miss = float(np.linalg.norm(simulate(START, steer(model))[-1] - TARGET))
    print(f"The true oscillator ends {miss:.2g} from the target.")
    return miss


if __name__ == "__main__":
    main()
