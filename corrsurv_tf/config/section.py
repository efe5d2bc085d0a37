"""What every section of a study file shares."""

import re
import types
import typing
from pathlib import Path
from typing import Annotated, Any, ClassVar

import pydantic

from corrsurv_tf.config.frames import FramePath
from corrsurv_tf.errors import suggestion


class Section(pydantic.BaseModel):
    """A frozen group of settings. Keys match in any letter case, and an unknown one is an error."""

    model_config = pydantic.ConfigDict(
        frozen=True,
        use_attribute_docstrings=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
    )
    shorthand: ClassVar[str | None] = None
    """The key that a bare value stands for, as in `clinical: patients.csv`."""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if cls.shorthand and isinstance(given, str | Path):
            given = {cls.shorthand: given}
        if not isinstance(given, dict):
            return given
        settings = {}
        for typed, value in given.items():
            key = str(typed).lower().replace("-", "_")
            if key not in cls.model_fields:
                raise ValueError(f'unknown key "{typed}". {suggestion(key, cls.model_fields)}')
            if key in settings:
                raise ValueError(f'"{key}" is given twice. Keep one.')
            if value is not None:
                settings[key] = _as_meant(value, cls.model_fields[key].annotation)
        return settings


def _as_meant(value: Any, annotation: Any) -> Any:
    """One item where only a list will do is a list of one, and a keyword may be in any letter case."""
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    options = [option for option in typing.get_args(annotation) if option is not type(None)]
    options = options if is_union else [annotation]
    if all(typing.get_origin(option) is tuple for option in options):
        return _listed(value)
    literals = [option for option in options if typing.get_origin(option) is typing.Literal]
    keywords = {str(word).lower(): word for option in literals for word in typing.get_args(option)}
    return keywords.get(value.lower(), value) if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


def beside_the_study_file(path: Path, info: pydantic.ValidationInfo) -> Path:
    portable = Path(str(path).replace("\\", "/"))  # study files travel from Windows
    return ((info.context or {}).get("folder", Path.cwd()) / portable.expanduser()).resolve()


def _on_disk(given: Any) -> Any:
    if isinstance(given, FramePath):
        raise ValueError("give a path here. Only a table can be a DataFrame.")
    return given


def _frame_or_file(given: Any, as_file: pydantic.ValidatorFunctionWrapHandler) -> Path:
    return given if isinstance(given, FramePath) else as_file(given)


def _as_cells(given: Any) -> Any:
    given = _listed(given)
    return ["" if value is None else str(value) for value in given] if isinstance(given, list) else given


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}.") from None
    return pattern


StudyPath = Annotated[
    Path, pydantic.BeforeValidator(_on_disk), pydantic.AfterValidator(beside_the_study_file)
]
TablePath = Annotated[StudyPath, pydantic.WrapValidator(_frame_or_file)]
"""A table's file or, from Python, a DataFrame."""
Cells = Annotated[tuple[str, ...], pydantic.BeforeValidator(_as_cells)]
"""Values that a table's cells may hold."""
Pattern = Annotated[str, pydantic.AfterValidator(_compiles)]
