"""`fit(cohort)` returns a fitted model, and its `risk(cohort)` returns one number per patient."""

import abc
import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from corrsurv_tf.baseline import Baseline
from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.config.study import Study

if TYPE_CHECKING:
    import keras


@dataclasses.dataclass(frozen=True)
class Folders:
    """Where one fit may keep its logs and checkpoints."""

    tensorboard: Path | None = None
    checkpoints: Path | None = None


class Fitted(abc.ABC):
    baseline: Baseline | None = None
    """For the networks and Cox methods: survival curves and risk groups."""
    details: Mapping[str, Any] = {}
    """What the fit chose and saw, as plain JSON values, such as a penalty or training curves."""

    @abc.abstractmethod
    def risk(self, cohort: Cohort) -> np.ndarray:
        """float64 [patients]. Higher means an earlier event. NaN for a patient with none of its views."""

    def survival(self, risk: np.ndarray, times: np.ndarray) -> np.ndarray | None:
        """[patients, times], or None from a method that only ranks patients."""
        return None if self.baseline is None else self.baseline.survival(risk, times)


class Exportable(Fitted):
    """A fitted model that `train` can save and serve."""

    baseline: Baseline

    @abc.abstractmethod
    def keras_model(self, horizons: tuple[float, ...]) -> "keras.Model":
        """One functional model from raw views to the outputs of the serving signature."""


class Method(abc.ABC):
    """A recipe. One instance may fit many folds, and no fit depends on an earlier one."""

    def __init__(self, study: Study, views: tuple[str, ...]) -> None:
        self.study = study
        self.views = views

    def trains_on(self, cohort: Cohort) -> np.ndarray:
        """bool [patients]: whom `fit` learns from, in a `cohort` that has only this method's views."""
        return cohort.has_a_view

    @abc.abstractmethod
    def fit(self, cohort: Cohort, folders: Folders = Folders()) -> Fitted:
        """Learns everything from `cohort`, whose patients may lack views, or an outcome."""
