"""The short API for notebooks, which `corrsurv_tf` itself exports."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from corrsurv_tf.api import train
from corrsurv_tf.api.crossval import crossval
from corrsurv_tf.api.predict import predictions
from corrsurv_tf.cohort.contract import Contract
from corrsurv_tf.config.frames import FramePath
from corrsurv_tf.config.loading import load_study, make_study
from corrsurv_tf.config.study import Study
from corrsurv_tf.errors import InputError
from corrsurv_tf.evaluation.results import CrossValidation
from corrsurv_tf.methods.registry import DEFAULT
from corrsurv_tf.serving.export import export_model
from corrsurv_tf.serving.scoring import Scorer, open_model

Source: TypeAlias = pd.DataFrame | str | Path | Mapping[str, Any]
"""A table, a table's file, or a section of a study file, such as `{"slides": folder}`."""


def study(
    clinical: Source | None = None, views: Mapping[str, Source] | None = None, **settings: Any
) -> Study:
    """A study from the keys of a study file, with a DataFrame wherever that names a table.

    DataFrames are copied, and are never written to disk. Paths count from the working folder.
    """
    if isinstance(views, pd.DataFrame):
        raise InputError('Give each view a name, for example: views={"rna": frame}')
    return make_study(_with_frames({"clinical": clinical, "views": views, **settings}), source="study()")


def cross_validate(
    study: Study | str | Path,
    methods: str | Sequence[str] = (),
    output: str | Path | None = None,
    overwrite: bool = False,
) -> CrossValidation:
    """The verb `crossval`, on a study or a study file. See the result's `summary` and `failed`.

    With an `output` folder, the verb's files and report are written, and the same call again resumes.
    """
    labels = methods.split(",") if isinstance(methods, str) else methods
    return crossval(_opened(study), labels, Path(output).expanduser() if output else None, overwrite)


class Model:
    """A trained model, from `fit` or `load`."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer

    @property
    def contract(self) -> Contract:
        """Its method, its horizons, and the views and features that it takes."""
        return self._scorer.contract

    def predict(self, study: Study | str | Path) -> pd.DataFrame:
        """The table of the verb `predict`: a row for everyone in the views, sorted by `patient_id`."""
        return predictions(self._scorer, _opened(study))

    def __repr__(self) -> str:
        return f"<{self.contract.method} model of {', '.join(self.contract.views)}>"


class FittedModel(Model):
    """A model that is only in memory until it is saved."""

    def __init__(self, trained: train.Trained) -> None:
        self._trained = trained
        model = trained.fitted.keras_model(trained.contract.horizons)
        # It scores through an export, which holds no patient's row, so that saving changes no prediction.
        with tempfile.TemporaryDirectory() as scratch:
            super().__init__(open_model(export_model(model, trained.contract, Path(scratch))))

    def save(self, folder: str | Path, overwrite: bool = False) -> None:
        """Writes a run folder, which every verb takes. Another model there is kept, unless `overwrite`."""
        train.save(self._trained, Path(folder).expanduser(), overwrite)


def fit(study: Study | str | Path, method: str = DEFAULT) -> FittedModel:
    """The verb `train`, in memory: one method fitted on all the patients of a study or a study file."""
    return FittedModel(train.train_in_memory(_opened(study), method))


def load(source: str | Path) -> Model:
    """Opens a run folder, a SavedModel or a served model's URL. A SavedModel is a program: trust it first."""
    return Model(open_model(source))


def _opened(given: Study | str | Path) -> Study:
    if not isinstance(given, Study | str | Path):
        raise InputError(
            f"Expected a study or a study file, and got a {type(given).__name__}.\n"
            'Make one, for example: corrsurv_tf.study(clinical, {"rna": frame})'
        )
    return given if isinstance(given, Study) else load_study(given)


def _with_frames(given: Any, place: tuple[str, ...] = ()) -> Any:
    if isinstance(given, Mapping):
        return {key: _with_frames(value, (*place, str(key))) for key, value in given.items()}
    if isinstance(given, pd.DataFrame | pd.Series):
        return FramePath.of(pd.DataFrame(given), ".".join(place))
    return given
