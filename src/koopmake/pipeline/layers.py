"""The layers of a configuration: config.yaml, then a preset, then what the command line adds."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from koopmake.errors import KoopmakeError
from koopmake.settings import merged

ConfigLayer = dict[str, Any]
DEFAULT_PRESET = "default"
NOT_PRESETS = ("config", "published", "figures", "tables", "reference", "check")
"""Names of other files in config/ and other folders in results/."""


class _Loader(yaml.SafeLoader):
    """PyYAML would let a repeated key silently replace the earlier one, whole section and all."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        for key, count in Counter(str(key.value) for key, _ in node.value).most_common(1):
            if count > 1:
                raise yaml.MarkedYAMLError(problem=f"the key {key!r} is repeated", problem_mark=node.start_mark)
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> ConfigLayer:
    try:
        with path.open("rb") as file:
            content = yaml.load(file, _Loader)
    except yaml.YAMLError as error:
        raise KoopmakeError(f"{path} is not valid YAML in UTF-8: {error}") from None
    if not isinstance(content, dict | None):
        raise KoopmakeError(f"{path} should hold lines of the form `key: value`, as config/config.yaml does.")
    return content or {}


def _with_nulls(value: Any) -> Any:
    """Snakemake's --config leaves every nested value as text. pydantic reads the numbers, but not null."""
    if isinstance(value, dict):
        return {key: _with_nulls(inner) for key, inner in value.items()}
    return None if value == "null" else value


def _find_preset(preset: str, folders: Sequence[Path]) -> Path:
    presets = {
        path.stem: path
        for folder in folders
        for path in sorted(folder.glob("*.yaml"))
        if path.stem not in NOT_PRESETS and re.fullmatch(r"\w[\w-]*", path.stem)
    }
    if preset not in presets:
        raise KoopmakeError(
            f"preset: there is no preset {preset!r}. Allowed: {', '.join([DEFAULT_PRESET, *sorted(presets)])}. "
            "To add one, write config/NAME.yaml, with a name of letters, digits, - and _ other than "
            f"{', '.join(NOT_PRESETS)}."
        )
    return presets[preset]


def read_layers(shipped: Path, overrides: ConfigLayer, own: Path | None = None) -> list[ConfigLayer]:
    """`shipped` is the project's config folder. The user's `own` adds to its config.yaml, and replaces presets."""
    folders = [shipped] if own is None or own.resolve() == shipped.resolve() else [shipped, own]
    bases = [read_yaml(path) for folder in folders if (path := folder / "config.yaml").exists()]
    preset = str(merged(*bases, overrides).get("preset", DEFAULT_PRESET))
    chosen = {} if preset == DEFAULT_PRESET else read_yaml(_find_preset(preset, folders))
    return [*bases, chosen, _with_nulls(overrides) | {"preset": preset}]
