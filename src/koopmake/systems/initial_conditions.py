"""The paper's five families of initial conditions, as the authors' code defines them."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy.stats import qmc

from koopmake.systems.equations import Equation, Family

# Each family maps three numbers in (0, 1) per field, shaped (3, field, 1), to fields on the grid.
Shape = Callable[[np.ndarray, np.ndarray, float, np.random.Generator], np.ndarray]


def _white_noise(unit: np.ndarray, x: np.ndarray, length: float, random: np.random.Generator) -> np.ndarray:
    parts = random.standard_normal((unit.shape[1], len(x) // 2 + 1, 2))
    return np.fft.irfft(parts[..., 0] + 1j * parts[..., 1], len(x))


def _sine(unit: np.ndarray, x: np.ndarray, length: float, random: np.random.Generator) -> np.ndarray:
    frequencies = np.arange(1, 11)
    odds = 0.75**frequencies
    frequency = random.choice(frequencies, unit[0].shape, p=odds / odds.sum())
    return unit[0] * np.sin(2 * np.pi * (frequency * x / length + unit[1]))


def _distance_in_half_widths(unit: np.ndarray, x: np.ndarray, length: float) -> np.ndarray:
    spacing = length / len(x)
    width = 2 * spacing + unit[2] * (length - 4 * spacing)
    distance = np.abs((x - unit[1] * length) % length - length / 2)
    return distance / (width / 2)


def _square(unit: np.ndarray, x: np.ndarray, length: float, random: np.random.Generator) -> np.ndarray:
    return unit[0] * (_distance_in_half_widths(unit, x, length) < 1)


def _triangle(unit: np.ndarray, x: np.ndarray, length: float, random: np.random.Generator) -> np.ndarray:
    return unit[0] * np.maximum(1 - _distance_in_half_widths(unit, x, length), 0)


def _gaussian(unit: np.ndarray, x: np.ndarray, length: float, random: np.random.Generator) -> np.ndarray:
    spacing = length / len(x)
    deviation = spacing + unit[1] * (1 - spacing)
    return np.exp(-0.5 * ((x - unit[0]) / deviation) ** 2) / (deviation * np.sqrt(2 * np.pi))


SHAPES: dict[Family, Shape] = {
    "white noise": _white_noise,
    "sine": _sine,
    "square": _square,
    "Gaussian": _gaussian,
    "triangle": _triangle,
}


def initial_conditions(
    equation: Equation, families: Sequence[Family], count: int, random: np.random.Generator, *, per_block: int
) -> Iterator[np.ndarray]:
    """Yield `count` fields, `per_block` of each family at a time.

    The families take turns, so that every leading part of a data set is as balanced as the whole.
    """
    x = equation.grid()
    per_family = -(-count // len(families))
    streams = random.spawn(len(families))
    hypercubes = [qmc.LatinHypercube(3, rng=stream).random(per_family).T[..., None] for stream in streams]
    for first in range(0, per_family, per_block):
        by_family = [
            SHAPES[family](hypercube[:, first : first + per_block], x, equation.length, stream)
            for family, hypercube, stream in zip(families, hypercubes, streams, strict=True)
        ]
        fields = np.stack(by_family, axis=1).reshape(-1, len(x))[: count - first * len(families)]
        yield fields - fields.mean(axis=1, keepdims=True) if equation.zero_mean else fields
