"""What differs in how two results were made: settings, code, library versions and device."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import xarray as xr


def _flattened(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for inner_key, inner in value.items():
            yield from _flattened(inner, f"{key}.{inner_key}" if key else inner_key)
    else:
        yield key, value


def causes(old: xr.Dataset, new: xr.Dataset) -> dict[str, list[str]]:
    """From each difference to the files, among the result and those behind it, that have it."""
    before, after = (json.loads(numbers.attrs.get("lineage", "{}")) for numbers in (old, new))
    found = defaultdict(list)
    for file in sorted(before.keys() | after.keys()):
        if file not in before or file not in after:
            found["no longer an input" if file in before else "a new input"].append(file)
            continue
        was, now = dict(_flattened(before[file])), dict(_flattened(after[file]))
        for key in sorted(was.keys() | now.keys()):
            if was.get(key) != now.get(key):
                found["code differs" if key == "code" else f"{key}: {was.get(key)} -> {now.get(key)}"].append(file)
    return found
