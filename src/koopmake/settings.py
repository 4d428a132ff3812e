"""The base of all typed settings. The settings themselves live beside the stage that uses them."""

from difflib import get_close_matches
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from koopmake.errors import KoopmakeError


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


def _explain(fault: Any, where: str) -> str:
    key = ".".join(str(part) for part in (where, *fault["loc"]) if part != "") or "top level"
    message = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if fault["type"] == "model_type":
        message = "should be a section of keys and values"
    if fault["type"] == "tuple_type":
        message = "should be a list, such as [a, b]"
    return f"{key}: {message}" + ("" if isinstance(fault["input"], dict) else f" (got {fault['input']!r})")
