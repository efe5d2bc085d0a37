"""Study files: YAML and `--set` overrides in, a validated Study out, and back."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pydantic
import yaml

from corrsurv_tf.config.clinical import ClinicalSettings
from corrsurv_tf.config.encoding import encoding_of
from corrsurv_tf.config.study import Study
from corrsurv_tf.config.views import ViewSettings
from corrsurv_tf.errors import InputError

_LARGEST = 2**22
_BARE = {"clinical": ClinicalSettings.shorthand, "views": ViewSettings.shorthand}


class _AsTyped(yaml.SafeLoader):
    """Keeps `007`, `no` and `2020-01-31` as text, which YAML would make 7, false and a date."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        if kind is yaml.ScalarNode and re.fullmatch(r"0\d+|\d+[-:_]\d.*|yes|no|on|off", value, re.IGNORECASE):
            return self.DEFAULT_SCALAR_TAG
        return super().resolve(kind, value, implicit)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in keys[:index]:
                raise yaml.MarkedYAMLError(
                    problem=f'"{key.value}" is given twice', problem_mark=key.start_mark
                )
        return super().construct_mapping(node, deep)


def load_study(path: str | Path, overrides: Sequence[str] = ()) -> Study:
    """Reads a study file. Each override is `dotted.key=YAML value`."""
    path = Path(path).expanduser()
    not_a_study = InputError(f"{path}: not a study file, which is YAML with keys such as clinical and views.")
    if path.stat().st_size > _LARGEST:
        raise not_a_study
    content = path.read_bytes()
    text = content.decode(encoding_of(content), errors="replace").replace("\xa0", " ")
    settings = _parse(text, str(path)) or {}
    if not isinstance(settings, dict):
        raise not_a_study
    return make_study(settings, path.parent, str(path), overrides)


def make_study(
    settings: dict[str, Any], folder: Path = Path(), source: str = "settings", overrides: Sequence[str] = ()
) -> Study:
    for override in overrides:
        _override(settings, override)
    try:
        return Study.model_validate(settings, context={"folder": folder})
    except pydantic.ValidationError as error:
        raise InputError("\n".join(_explain(source, problem) for problem in error.errors())) from None


def study_yaml(study: Study) -> str:
    """Every setting, resolved. The text is itself a study file."""
    return yaml.safe_dump(study.model_dump(mode="json"), sort_keys=False, allow_unicode=True)


def _parse(text: str, source: str) -> Any:
    try:
        return yaml.load(text, _AsTyped)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(
            f"{source}{line}: not valid YAML ({error.problem}).\n"
            "Indent with spaces, put a space after each colon, and put single quotes around unusual text."
        ) from None
    except (yaml.YAMLError, RecursionError, ValueError):
        raise InputError(f"{source}: not valid YAML. A study file is plain text.") from None


def _override(settings: dict[str, Any], override: str) -> None:
    key, equals, value = override.partition("=")
    if not equals:
        raise InputError(f"--set {override}: write it as key=value, for example --set training.epochs=10")
    *sections, last = key.strip().split(".")
    for section in sections:
        section = _as_in(settings, section)
        given = settings.get(section)
        if not isinstance(given, dict):
            bare = _BARE.get(sections[0].lower())
            settings[section] = {bare: given} if bare and isinstance(given, str) else {}
        settings = settings[section]
    settings[_as_in(settings, last)] = _parse(value, f"--set {override}")


def _as_in(settings: dict[str, Any], key: str) -> str:
    return next((own for own in settings if str(own).lower() == key.lower()), key)


def _explain(source: str, problem: Any) -> str:
    place = ".".join(str(part) for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    return f"{source}, {place}: {message}" if place else f"{source}: {message}"
