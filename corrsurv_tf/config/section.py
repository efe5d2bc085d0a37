"""What every section of a study file shares."""

from pathlib import Path
from typing import Annotated, Any

import pydantic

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

    @pydantic.model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        settings = {str(key).lower(): value for key, value in given.items()}
        for key in settings:
            if key not in cls.model_fields:
                raise ValueError(f'unknown key "{key}". {suggestion(key, cls.model_fields)}')
        return {key: value for key, value in settings.items() if value is not None}


def _beside_the_study_file(path: Path, info: pydantic.ValidationInfo) -> Path:
    return ((info.context or {}).get("folder", Path.cwd()) / path.expanduser()).resolve()


StudyPath = Annotated[Path, pydantic.AfterValidator(_beside_the_study_file)]
