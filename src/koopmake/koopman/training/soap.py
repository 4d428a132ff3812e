"""SOAP (Vyas et al., 2024): Adam in the eigenbasis of Shampoo's factors. Optax has none."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array

MOMENTUM = 0.98
FRESH_SHARE = 0.08
"""Of the latest gradient in each step (quasi-hyperbolic momentum). It damps the swings that a long memory causes."""
MEMORY = 0.99
LARGEST_SIDE = 512
# Factors and bases change slowly, and updating them at every step would cost as much as the gradient.
FACTOR_EVERY = 2
BASIS_EVERY = 20

PerSide = tuple[Array | None, ...]


class Moments(NamedTuple):
    """One weight's state. Adam's two moments are kept in the rotated coordinates."""

    first: Array
    second: Array
    factors: PerSide
    bases: PerSide


def _rotate(matrix: Array, bases: PerSide, *, back: bool = False) -> Array:
    left, right = bases
    if left is not None:
        matrix = (left if back else left.T) @ matrix
    if right is not None:
        matrix = matrix @ (right.T if back else right)
    return matrix


def _initial(weight: Array) -> Moments:
    """A side of length 0 gets no factor. With none at all, as for a bias, this is Adam."""
    sides = [side if side <= LARGEST_SIDE else 0 for side in weight.shape] if weight.ndim == 2 else [0, 0]
    factors = tuple(jnp.zeros((side, side), weight.dtype) if side else None for side in sides)
    bases = tuple(jnp.eye(side, dtype=weight.dtype) if side else None for side in sides)
    return Moments(jnp.zeros_like(weight), jnp.zeros_like(weight), factors, bases)


def _accumulated(factors: PerSide, gradient: Array) -> PerSide:
    return tuple(
        None if factor is None else MEMORY**FACTOR_EVERY * factor + side @ side.T
        for factor, side in zip(factors, (gradient, gradient.T), strict=True)
    )


def _rebased(moments: Moments) -> Moments:
    """One step of orthogonal iteration on each basis, with both moments carried into the new coordinates."""
    bases = jax.tree.map(lambda factor, basis: jnp.linalg.qr(factor @ basis)[0], moments.factors, moments.bases)
    turns = jax.tree.map(lambda old, new: old.T @ new, moments.bases, bases)
    second = _rotate(moments.second, jax.tree.map(jnp.square, turns))
    return Moments(_rotate(moments.first, turns), second, moments.factors, bases)


def scale_by_soap() -> optax.GradientTransformationExtraArgs:
    """`update` takes the step, from 0, as an argument: as state, vmap would run both sides of each branch."""

    def init(weights: Any) -> list[Moments]:
        return [_initial(weight) for weight in jax.tree.leaves(weights)]

    def update(gradients: Any, state: list[Moments], params: Any = None, *, step: Array) -> tuple[Any, list[Moments]]:
        leaves, structure = jax.tree.flatten(gradients)
        factors = jax.lax.cond(
            step % FACTOR_EVERY == 0,
            lambda old: [_accumulated(*pair) for pair in zip(old, leaves, strict=True)],
            lambda old: old,
            [moments.factors for moments in state],
        )
        state = [moments._replace(factors=new) for moments, new in zip(state, factors, strict=True)]
        state = jax.lax.cond(step % BASIS_EVERY == 0, lambda old: list(map(_rebased, old)), lambda old: old, state)
        correction = jnp.sqrt(1 - MEMORY ** (step + 1)) / (1 - (1 - FRESH_SHARE) * MOMENTUM ** (step + 1))
        updates, new_state = [], []
        for gradient, moments in zip(leaves, state, strict=True):
            rotated = _rotate(gradient, moments.bases)
            first = MOMENTUM * moments.first + (1 - MOMENTUM) * rotated
            second = MEMORY * moments.second + (1 - MEMORY) * rotated**2
            direction = (1 - FRESH_SHARE) * first + FRESH_SHARE * rotated
            updates.append(_rotate(correction * direction / (jnp.sqrt(second) + 1e-8), moments.bases, back=True))
            new_state.append(moments._replace(first=first, second=second))
        return jax.tree.unflatten(structure, updates), new_state

    return optax.GradientTransformationExtraArgs(init, update)
