"""Each model's network and training settings, resolved through the layers of the configuration."""

from fnmatch import filter as matching
from fnmatch import fnmatchcase

from koopmake.errors import KoopmakeError
from koopmake.koopman.settings import Recipe
from koopmake.pipeline.catalogue import MODELS
from koopmake.pipeline.layers import Layer, merged


def resolve_recipe(layers: list[Layer], model: str) -> Recipe:
    """Each layer applies its general settings, then its overrides, so a preset's `steps` reaches every model."""
    section = MODELS[model].section
    parts, source = [], section
    for study in (layer.get(section, {}) for layer in layers):
        parts.append({key: study[key] for key in Recipe.model_fields if key in study})
        for pattern, override in study.get("overrides", {}).items():
            if any(fnmatchcase(name, pattern) for name in (model, MODELS[model].twin) if name):
                parts.append(override)
                source = f"{section}.overrides.{pattern}"
    return Recipe.checked(merged(*parts, MODELS[model].fixed or {}), source)


def _require_unbroken_chain(layers: list[Layer], model: str, pattern: str) -> None:
    network = resolve_recipe(layers, model).network
    following = [name for name, other in MODELS.items() if other.previous == model]
    for neighbour in filter(None, [MODELS[model].previous, *following]):
        if resolve_recipe(layers, neighbour).network != network:
            raise KoopmakeError(
                f"Bad settings:\n  overrides.{pattern}.network: {model} and {neighbour} are links of one homotopy "
                "chain, so they need the same network. Allowed: a pattern that covers every time step."
            )


def check_overrides(layers: list[Layer]) -> None:
    """Refuse a bad override now, even if its models are not among today's targets."""
    for section in sorted({model.section for model in MODELS.values()}):
        names = [name for name, model in MODELS.items() if model.section == section]
        for layer in layers:
            for pattern in layer.get(section, {}).get("overrides", {}):
                if not (matches := matching(names, pattern)):
                    raise KoopmakeError(
                        f"Bad settings:\n  {section}.overrides: {pattern!r} matches no model. Allowed: a name such "
                        f"as {names[-1]!r}, with * for any part of it."
                    )
                _require_unbroken_chain(layers, matches[0], pattern)
