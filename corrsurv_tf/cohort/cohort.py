"""Patients, their outcomes and their views: what every method is fitted on and scores."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Self

import numpy as np
import pandas as pd

from corrsurv_tf.cohort.views import TableView, View


@dataclasses.dataclass(frozen=True, eq=False)
class Cohort:
    patients: np.ndarray
    """Identifiers, as an object array of str."""
    time: np.ndarray
    """float64, NaN for a patient with no outcome."""
    event: np.ndarray
    """bool, False for a patient with no outcome."""
    views: Mapping[str, View]
    """In the study's order. The covariates, if any, are a last TableView named "covariates"."""
    endpoint: str | None = None
    unit: str | None = None

    def __repr__(self) -> str:
        return f"<Cohort of {len(self)} patients, with the views {', '.join(self.views)}>"

    def __len__(self) -> int:
        return len(self.patients)

    @property
    def has_outcome(self) -> np.ndarray:
        return ~np.isnan(self.time)

    @property
    def present(self) -> np.ndarray:
        """bool [patients, views]."""
        return np.array([view.present for view in self.views.values()], bool).reshape(-1, len(self)).T

    @property
    def has_a_view(self) -> np.ndarray:
        return np.any(self.present, axis=1)

    def take(self, rows: np.ndarray) -> Self:
        """The patients at `rows`, which are indexes or a mask."""
        rows = np.arange(len(self))[rows]
        return dataclasses.replace(
            self,
            patients=self.patients[rows],
            time=self.time[rows],
            event=self.event[rows],
            views={name: view.take(rows) for name, view in self.views.items()},
        )

    def with_views(self, names: Iterable[str]) -> Self:
        return dataclasses.replace(self, views={name: self.views[name] for name in names})

    def without_outcomes(self) -> Self:
        return dataclasses.replace(self, time=np.full(len(self), np.nan), event=np.zeros(len(self), bool))

    def tables(self) -> dict[str, TableView]:
        """Every view as the classical methods see it. Image views get their tables from `prepare`."""
        tables = {}
        for name, view in self.views.items():
            table = view if isinstance(view, TableView) else view.table
            assert table is not None, f"view {name} was not prepared for a classical method"
            tables[name] = table
        return tables


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class StudyData:
    """A study's files as read, with an account of what was done."""

    cohort: Cohort
    """Everyone that a method may be trained on: the study's patients, and any extra ones."""
    in_study: np.ndarray
    """bool [patients]. The others (no outcome, or outside the folds file) are never test patients."""
    clinical: pd.DataFrame
    """The clinical table's other columns, such as the hospital, with one row per patient of `cohort`."""
    folds: pd.DataFrame | None = None
    """The folds file, indexed by patient, one column per repeat: "1", "2", ... or "train" and "test"."""
    excluded: pd.DataFrame = dataclasses.field(
        default_factory=lambda: pd.DataFrame(columns=["patient_id", "reason"])
    )
    notes: tuple[str, ...] = ()
    """Sentences on how the files were read. They name no patient and no path, so reports can show them."""
    checksums: Mapping[str, str] = dataclasses.field(default_factory=dict)
    """Of each input by role ("clinical", "folds", a view's name). They change when the data does."""
