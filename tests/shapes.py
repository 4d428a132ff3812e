"""The type checker of jaxtyping's import hook. It checks shapes alone, of NumPy and JAX arrays alike."""

import functools
import inspect
from typing import Any

from jaxtyping import AbstractArray


def checked(function):
    signature = inspect.signature(function)
    hints = {name: part.annotation for name, part in signature.parameters.items()} | {
        "return": signature.return_annotation
    }
    shapes = {
        name: hint.dtype[Any, hint.dim_str]
        for name, hint in hints.items()
        if inspect.isclass(hint) and issubclass(hint, AbstractArray)
    }

    def require(name, value):
        if name in shapes and not isinstance(value, shapes[name]):
            raise TypeError(f"{name} should be {shapes[name]}")
        return value

    @functools.wraps(function)
    def call(*arguments, **keywords):
        for name, value in signature.bind(*arguments, **keywords).arguments.items():
            require(name, value)
        return require("return", function(*arguments, **keywords))

    return call if shapes else function
