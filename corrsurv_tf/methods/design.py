"""How the classical methods see a cohort: its tables side by side, as one matrix of standard scores."""

import abc
import dataclasses
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.cohort.views import TableView
from corrsurv_tf.config.views import COVARIATES
from corrsurv_tf.errors import InputError
from corrsurv_tf.methods.interface import Fitted, Folders, Method
from corrsurv_tf.preprocessing import TableTransform, fit_transform

LEAST_EVENTS = 3
FAINT_RIDGE = 0.1
"""The only penalty on covariates. It weighs about a tenth of one event, and keeps a rare level finite."""


@dataclasses.dataclass(frozen=True, eq=False)
class Design:
    """Maps a cohort to the columns that varied among the training patients."""

    transforms: dict[str, TableTransform]
    tables: dict[str, TableView]
    """Each view's features and levels, with no patients."""

    @property
    def column_views(self) -> np.ndarray:
        """str [columns]: the view that each column comes from."""
        return np.repeat(list(self.transforms), [each.varies.sum() for each in self.transforms.values()])

    def present(self, cohort: Cohort) -> np.ndarray:
        """bool [patients, views]."""
        return _present(cohort.with_views(self.transforms))

    def matrix(self, cohort: Cohort) -> np.ndarray:
        """float64 [patients, columns]. A blank or a missing view is 0, the training mean."""
        tables = cohort.with_views(self.transforms).tables()
        return np.hstack(
            [each.apply(tables[name].values)[:, each.varies] for name, each in self.transforms.items()]
        )

    def by_view(self, coefficients: np.ndarray) -> dict[str, np.ndarray]:
        """From [columns] to each view's [transform.width], with 0 for the columns that were constant."""
        views = {name: np.zeros(transform.width) for name, transform in self.transforms.items()}
        for name, values in views.items():
            values[self.transforms[name].varies] = coefficients[self.column_views == name]
        return views


@dataclasses.dataclass(frozen=True, eq=False)
class Sample:
    """Training patients, each with an outcome."""

    x: np.ndarray
    """float64 [patients, columns]."""
    time: np.ndarray
    event: np.ndarray
    shrunk: np.ndarray
    """bool [columns]: False for the covariates."""

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: np.ndarray) -> Self:
        return dataclasses.replace(self, x=self.x[rows], time=self.time[rows], event=self.event[rows])

    def with_columns(self, columns: np.ndarray) -> Self:
        return dataclasses.replace(self, x=self.x[:, columns], shrunk=self.shrunk[columns])


class TableFit(Fitted):
    def __init__(self, design: Design, details: Mapping[str, Any]) -> None:
        self.design = design
        self.details = details

    def risk(self, cohort: Cohort) -> np.ndarray:
        return np.where(
            self.design.present(cohort).any(axis=1), self.score(self.design.matrix(cohort)), np.nan
        )

    @abc.abstractmethod
    def score(self, x: np.ndarray) -> np.ndarray:
        """The risk of each row of the design matrix."""


class LinearFit(TableFit):
    """The columns are centred, so the risk is too, and a missing view adds nothing to it."""

    def __init__(self, design: Design, coefficients: np.ndarray, details: Mapping[str, Any]) -> None:
        used = {name: int(np.count_nonzero(values)) for name, values in design.by_view(coefficients).items()}
        super().__init__(design, {**details, "columns_used": used})
        self.coefficients = coefficients

    def score(self, x: np.ndarray) -> np.ndarray:
        return x @ self.coefficients


class TableMethod(Method):
    """A method that learns from the patients who have an outcome and at least one of its views."""

    def trains_on(self, cohort: Cohort) -> np.ndarray:
        return cohort.has_outcome & _present(cohort).any(axis=1)

    def fit(self, cohort: Cohort, folders: Folders = Folders()) -> Fitted:
        cohort = cohort.with_views(self.views)
        cohort = cohort.take(self.trains_on(cohort))
        if cohort.event.sum() < LEAST_EVENTS:
            raise InputError(
                f"Too few events to fit a model: {cohort.event.sum()} among the {len(cohort)} training "
                f"patients who have an outcome and {' or '.join(self.views)}. It takes {LEAST_EVENTS}.\n"
                "Check which value counts as the event, or add patients."
            )
        tables = cohort.tables()
        design = Design(
            {name: fit_transform(table, self.study.model.max_features) for name, table in tables.items()},
            {name: table.take(np.arange(0)) for name, table in tables.items()},
        )
        sample = Sample(design.matrix(cohort), cohort.time, cohort.event, design.column_views != COVARIATES)
        return self.fit_sample(design, sample, design.present(cohort))

    @abc.abstractmethod
    def fit_sample(self, design: Design, sample: Sample, present: np.ndarray) -> Fitted:
        """`present` is bool [patients, views]."""


def _present(cohort: Cohort) -> np.ndarray:
    return np.column_stack([table.present for table in cohort.tables().values()])
