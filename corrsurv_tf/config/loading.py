"""Study files: YAML and `--set` overrides in, a validated Study out, and back."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pydantic
import yaml

from corrsurv_tf.config.study import Study
from corrsurv_tf.errors import InputError


def load_study(path: Path, overrides: Sequence[str] = ()) -> Study:
    """Reads a study file. Each override is `dotted.key=YAML value`."""
    settings = _parse(path.read_bytes(), str(path)) or {}
    if not isinstance(settings, dict):
        raise InputError(f"{path}: a study file holds keys such as clinical and views.")
    for override in overrides:
        _override(settings, override)
    return make_study(settings, folder=path.parent, source=str(path))


def make_study(settings: dict[str, Any], folder: Path = Path(), source: str = "settings") -> Study:
    try:
        return Study.model_validate(settings, context={"folder": folder})
    except pydantic.ValidationError as error:
        raise InputError("\n".join(_explain(source, problem) for problem in error.errors())) from None


def study_yaml(study: Study) -> str:
    """Every setting, resolved. The text is itself a study file."""
    return yaml.safe_dump(study.model_dump(mode="json"), sort_keys=False, allow_unicode=True)


def _parse(text: str | bytes, source: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise InputError(f"{source}: not valid YAML.\n{error}") from None


def _override(settings: dict[str, Any], override: str) -> None:
    key, equals, value = override.partition("=")
    if not equals:
        raise InputError(f"--set {override}: write it as key=value, for example --set training.epochs=10")
    *sections, last = key.strip().split(".")
    for section in sections:
        if not isinstance(settings.get(section), dict):
            settings[section] = {}
        settings = settings[section]
    settings[last] = _parse(value, f"--set {override}")


def _explain(source: str, problem: Any) -> str:
    place = ".".join(str(part) for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    return f"{source}, {place}: {message}" if place else f"{source}: {message}"
