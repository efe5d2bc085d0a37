"""A study: its files and its settings."""

import re

import pydantic

from corrsurv_tf.config.clinical import ClinicalSettings
from corrsurv_tf.config.evaluation import EvaluationSettings
from corrsurv_tf.config.section import Section, TablePath
from corrsurv_tf.config.training import ModelSettings, TrainingSettings
from corrsurv_tf.config.views import COVARIATES, ViewSettings


class Study(Section):
    clinical: ClinicalSettings | None = None
    """The outcomes and covariates."""
    covariates: tuple[str, ...] = ()
    """Clinical columns, such as age and stage, that the views must add to."""
    views: dict[str, ViewSettings] = {}  # noqa: RUF012
    """The views by name. In the paper's methods the first is the image, and the second the molecular."""
    folds: TablePath | None = None
    """A table of `patient_id` and one column per repeat, with fold numbers or `train` and `test`."""
    extra_patients: bool = False
    """Also train on the patients that the folds file leaves out."""
    simulated: bool = False
    """Labels every result as coming from simulated patients."""
    seed: int = pydantic.Field(default=0, ge=0, lt=2**31)
    """One seed gives one result."""
    horizons: tuple[pydantic.PositiveFloat, ...] | None = None
    """The times at which survival is predicted. By default, three round times within the follow-up."""
    model: ModelSettings = ModelSettings()
    """What is fitted."""
    training: TrainingSettings = TrainingSettings()
    """How the networks are trained."""
    evaluation: EvaluationSettings = EvaluationSettings()
    """How accuracy is estimated."""

    @pydantic.field_validator("views")
    @classmethod
    def _usable_names(cls, views: dict[str, ViewSettings]) -> dict[str, ViewSettings]:
        taken = {COVARIATES, "self"}
        for name in views:
            exported = name.lower().replace("-", "_")  # as TensorFlow spells an input
            if exported in taken:
                raise ValueError(f'"{name}" is reserved, or too like another view\'s name. Rename the view.')
            taken.add(exported)
            if not re.fullmatch(r"[A-Za-z][\w-]*", name, re.ASCII):
                raise ValueError(f'"{name}": a view\'s name is a letter, then letters, digits, "_" or "-".')
        return views
