"""A hash of the code that a job runs, blind to comments, docstrings, layout and the Python version."""

import ast
import hashlib
import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).parents[1]


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _source_file(module: str) -> Path:
    return SOURCE.joinpath(*module.split(".")).with_suffix(".py")


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _canonical(node: Any) -> Any:
    """The tree as plain lists. ast.dump will not do: each Python version adds fields, which start empty."""
    if isinstance(node, ast.JoinedStr):
        # Some versions leave empty text between the fields of an f-string.
        return ["f", [_canonical(part) for part in node.values if getattr(part, "value", None) != ""]]
    if isinstance(node, ast.AST):
        fields = [(name, _canonical(value)) for name, value in ast.iter_fields(node) if value is not None]
        return [type(node).__name__, {name: value for name, value in fields if value != []}]
    if isinstance(node, list):
        return [_canonical(item) for item in node if not _is_docstring(item)]
    return ascii(node)


def _imported_names(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@cache
def _read_module(module: str) -> tuple[str, frozenset[str]]:
    tree = ast.parse(_source_file(module).read_bytes(), _source_file(module))
    ours = (name for name in _imported_names(tree) if name.startswith("koopmake."))
    return digest_of(_canonical(tree)), frozenset(name for name in ours if _source_file(name).is_file())


@cache
def code_fingerprint(*modules: str) -> str:
    """Covers `modules` and every module of this package that they import, directly or not."""
    hashes: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        if (module := waiting.pop()) not in hashes:
            hashes[module], imported = _read_module(module)
            waiting.extend(imported)
    return digest_of(hashes)
