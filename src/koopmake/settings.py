"""The base of all typed settings, and the marks that tell the fingerprint what a job's settings cannot reach."""

import inspect
from collections.abc import Callable, Collection
from contextlib import suppress
from difflib import get_close_matches
from functools import reduce, wraps
from typing import Annotated, Any, Concatenate, ParamSpec, Self, TypeVar, cast, get_type_hints

import yaml
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from koopmake.errors import KoopmakeError

Kind = TypeVar("Kind")
Kinds = dict[str, Kind]
"""A table whose entries are chosen by name. A job depends only on those that its settings or its code mention."""


def inert(definition: Kind) -> Kind:
    """Marks what only reports or refuses. It cannot change a result, so editing it rebuilds nothing."""
    return definition


def _refuse_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


# YAML reads `yes` and `on` as true, which pydantic would take for 1.
_NUMERIC = BeforeValidator(_refuse_boolean)
Count = Annotated[int, Field(ge=1), _NUMERIC]
Whole = Annotated[int, Field(ge=0), _NUMERIC]
Positive = Annotated[float, Field(gt=0), _NUMERIC]
NonNegative = Annotated[float, Field(ge=0), _NUMERIC]
Share = Annotated[float, Field(gt=0, le=1), _NUMERIC]


class Settings(BaseModel):
    """Immutable, hashable, and closed to unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @inert
    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                guess = "".join(f" Did you mean {near!r}?" for near in get_close_matches(str(key), cls.model_fields, 1))
                raise ValueError(f"unknown key {key!r}.{guess} Allowed: {', '.join(cls.model_fields)}")
        return values

    @classmethod
    def checked(cls, values: Any, where: str = "") -> Self:
        """Validate what a user wrote. A refusal names each bad key, from `where` down, and what is allowed."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = [_explain(fault, where) for fault in error.errors()]
        raise KoopmakeError("Bad settings:\n" + "\n".join(f"  {fault}" for fault in faults))

    def stated(self) -> dict[str, Any]:
        """As JSON, without the options that are off by default and left so. Adding one then changes no digest."""
        return self.model_dump(mode="json", exclude=self._left_off())

    def _left_off(self) -> dict[str, Any]:
        sections = {key: value._left_off() for key, value in self if isinstance(value, Settings)}
        fields = type(self).model_fields
        return sections | {key: True for key, value in self if not value and value == fields[key].default}


@inert
def _explain(fault: Any, where: str) -> str:
    key = ".".join(str(part) for part in (where, *fault["loc"]) if part != "") or "top level"
    message = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if fault["type"] == "model_type":
        message = "should be a section of keys and values"
    if fault["type"] == "tuple_type":
        message = "should be a list, such as [a, b]"
    return f"{key}: {message}" + ("" if isinstance(fault["input"], dict) else f" (got {fault['input']!r})")


def merged(*layers: dict[str, Any]) -> dict[str, Any]:
    """Later layers win, key by key within sections."""

    def lay(under: Any, over: Any) -> Any:
        if not (isinstance(under, dict) and isinstance(over, dict)):
            return over
        return under | {key: lay(under.get(key), value) for key, value in over.items()}

    return reduce(lay, layers, {})


def keys_in(given: Any) -> Any:
    """A section of settings, which the command line gives as YAML."""
    if not isinstance(given, str):
        return given
    with suppress(yaml.YAMLError):
        if isinstance(section := yaml.safe_load(given), dict):
            return section
    raise ValueError("should be keys and values, such as '{width: 64}'")


def one_of(table: Collection[str]) -> AfterValidator:
    """For a setting that names an entry of a table."""

    def require_entry(name: str) -> str:
        if name not in table:
            raise ValueError(f"should be {' or '.join(map(repr, table))}")
        return name

    return AfterValidator(require_entry)


Options = ParamSpec("Options")
Parsed = TypeVar("Parsed", bound=Settings)


@inert
def show_options(
    function: Any, settings: type[Settings], hints: Callable[[str, Any], Any] = lambda _, hint: hint
) -> None:
    """Make the fields of `settings` the keyword parameters that `function` shows in its signature and docstring."""
    plain = get_type_hints(settings)
    own = [part for part in inspect.signature(function).parameters.values() if part.name not in ("settings", "options")]
    options = [
        inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=hints(name, plain[name])
        )
        for name, field in settings.model_fields.items()
    ]
    function.__signature__ = inspect.signature(function).replace(parameters=own + options)
    function.__annotations__ = {part.name: part.annotation for part in own + options}
    described = (f"{name}\n    {field.description}" for name, field in settings.model_fields.items())
    function.__doc__ = "\n".join([inspect.cleandoc(function.__doc__), *described])


def takes_options(
    settings: Callable[Options, Parsed],
) -> Callable[[Callable[[Any, Parsed], Kind]], Callable[Concatenate[Any, Options], Kind]]:
    """Turn `function(data, settings)` into `function(data, **options)`, whose options editors and help() show."""

    def decorate(function: Callable[[Any, Parsed], Kind]) -> Callable[Concatenate[Any, Options], Kind]:
        @wraps(function)
        def call(data: Any, **options: Any) -> Kind:
            return function(data, cast(type[Parsed], settings).checked(options))

        show_options(call, cast(type[Parsed], settings))
        return cast(Any, call)

    return decorate
