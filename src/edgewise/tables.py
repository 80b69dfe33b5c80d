"""The base of every table of a TOML file, which can equally be built in code."""

import tomllib
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, PlainValidator, ValidationInfo

from edgewise.errors import InputError, located
from edgewise.files import AnyPath, read_text
from edgewise.units import Dimension
from edgewise.validation import explained, validate

Kind = TypeVar("Kind", bound="Keys")


class _Amount(float):
    """A quantity that was checked before, and so can be passed on. As a bare number, 8 bit/s would be refused."""


def quantity(dimension: Dimension, **allowed: bool) -> PlainValidator:
    """A value that needs its unit in a file. The context of validation is the file's path, if there is a file."""

    def parse(value: object, info: ValidationInfo) -> float:
        reader = dimension._replace(least_bare=0.0) if isinstance(value, _Amount) else dimension
        return _Amount(reader.parse(value, bare=info.context is None, **allowed))

    return PlainValidator(parse, float)


class Keys(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def __init__(self, /, **keys: Any) -> None:
        with explained(type(self)):
            super().__init__(**keys)

    # Pydantic must build nested tables by itself, so that their errors keep their place in the file.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    def replace(self, **changes: Any) -> Self:
        """A copy with some keys changed, checked like a new one."""
        changed = type(self)(**{key: getattr(self, key) for key in self.model_fields_set} | changes)
        changed.__pydantic_private__ = self.__pydantic_private__ and dict(self.__pydantic_private__)
        return changed


def read_toml(path: AnyPath, kind: type[Kind]) -> Kind:
    with located(path):
        text = read_text(path)
        try:
            document = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f'not valid TOML: {error}. Check that the file is whole, and that text such as "4 GHz" is in quotes.'
            ) from None
        return validate(kind, document, path)
