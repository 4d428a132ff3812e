"""How the model's functions are compiled."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import jax


def precise_jit(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """jax.jit, with full single precision. A GPU's default products keep three digits, too few for K's 50th power."""

    @wraps(function)
    def precise(*arguments: Any, **keywords: Any) -> Any:
        with jax.default_matmul_precision("highest"):
            return function(*arguments, **keywords)

    return jax.jit(precise, **options)
