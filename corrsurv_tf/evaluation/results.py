"""What cross-validation found: predictions, scores per fold, and their means and differences."""

import dataclasses
import functools

import numpy as np
import pandas as pd

from corrsurv_tf.cohort.cohort import StudyData
from corrsurv_tf.config.study import Study
from corrsurv_tf.config.views import COVARIATES
from corrsurv_tf.evaluation.folds import Fold
from corrsurv_tf.evaluation.scores import Predictions, Tested, resamples, score
from corrsurv_tf.evaluation.timeline import Timeline
from corrsurv_tf.evaluation.within import breakdown
from corrsurv_tf.methods.registry import Choice
from corrsurv_tf.metrics import concordance_index
from corrsurv_tf.metrics.intervals import Estimate, holm, over_folds, over_resamples
from corrsurv_tf.metrics.kaplan_meier import kaplan_meier

CLINICAL = "clinical_cox"
_MEASURES = ("c_index", "uno_c", "auc", "brier", "brier_kaplan_meier")


@dataclasses.dataclass(frozen=True, eq=False)
class MethodResult:
    choice: Choice
    predictions: dict[Fold, Predictions] = dataclasses.field(default_factory=dict)
    failures: dict[Fold, str] = dataclasses.field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<{self.choice.label}: {len(self.predictions)} folds finished, {len(self.failures)} failed>"


@dataclasses.dataclass(frozen=True, eq=False)
class CrossValidation:
    """Every score is taken within a fold: risks from different folds' models are never ranked together."""

    data: StudyData
    study: Study
    fold_table: pd.DataFrame
    """Indexed by patient, laid out as a folds file."""
    folds: list[Fold]
    timeline: Timeline
    methods: dict[str, MethodResult]
    reference: str
    """The method that the others are compared with, chosen before any result was seen."""
    columns: dict[str, np.ndarray]
    """The levels of the clinical columns that results are broken down by."""

    def __repr__(self) -> str:
        """Short, and with no patient's data, because notebooks show it and are passed on."""
        scores = (f"{label} {pd.Series(self.per_fold(label)).mean():.3f}" for label in self.methods)
        return f"<C-index over {len(self.folds)} folds: {', '.join(scores)}. See .summary>"

    @property
    def failed(self) -> list[str]:
        """The methods that failed on any fold."""
        return [label for label, method in self.methods.items() if method.failures]

    @property
    def clinical(self) -> str | None:
        """The label of the Cox model of the covariates alone, if it was run."""
        return next((label for label, method in self.methods.items() if is_clinical(method.choice)), None)

    @functools.cached_property
    def test_to_train(self) -> float:
        trained = sum(self.data.cohort.has_outcome[fold.train].sum() for fold in self.folds)
        return float(sum(len(fold.test) for fold in self.folds) / max(trained, 1))

    def tested(self, label: str, repeat: str | None = None) -> list[Tested]:
        """A method's finished folds, of all repeats or of one."""
        done = self.methods[label].predictions
        folds = (fold for fold in self.folds if fold in done and repeat in (None, fold.repeat))
        return [Tested(fold.test, done[fold]) for fold in folds]

    @functools.cached_property
    def predictions(self) -> pd.DataFrame:
        """One row per method, repeat and test patient."""
        rows = [
            (label, fold.repeat, fold.number, patient, risk)
            for label, method in self.methods.items()
            for fold in self.folds
            if fold in method.predictions
            for patient, risk in zip(
                self.data.cohort.patients[fold.test], method.predictions[fold].risk, strict=True
            )
        ]
        return pd.DataFrame(rows, columns=["method", "repeat", "fold", "patient_id", "risk"])

    @functools.cached_property
    def scores(self) -> pd.DataFrame:
        """One row per method and fold. Its `status` is "ok", "failed" or "undefined" (no comparable pair)."""
        trained = {fold: fold.train[self.data.cohort.has_outcome[fold.train]] for fold in self.folds}
        blind = {fold: kaplan_meier(*self._outcomes(rows)) for fold, rows in trained.items()}
        rows = []
        for label, method in self.methods.items():
            for fold in self.folds:
                time, event = self._outcomes(fold.test)
                status, scores = "failed", dict.fromkeys(_MEASURES, np.nan)
                if fold in method.predictions:
                    scores = score(time, event, method.predictions[fold], self.timeline, blind[fold])
                    status = "undefined" if np.isnan(scores["c_index"]) else "ok"
                names = {"method": label, "repeat": fold.repeat, "fold": fold.number, "status": status}
                rows.append(names | {"patients": len(time), "events": event.sum()} | scores)
        return pd.DataFrame(rows)

    def per_fold(self, label: str, measure: str = "c_index") -> np.ndarray:
        return self.scores[measure].to_numpy()[self.scores["method"].to_numpy() == label]

    def estimate(self, label: str, measure: str = "c_index") -> Estimate:
        if len(self.folds) == 1 and measure == "c_index":
            return over_resamples(self.per_fold(label)[0], self._resampled[label]).share()
        return over_folds(self.per_fold(label, measure), self.test_to_train).share()

    def difference(self, label: str, other: str) -> Estimate:
        """The C-index of `label` less that of `other`, paired on the folds that both finished."""
        differences = self.per_fold(label) - self.per_fold(other)
        if len(self.folds) == 1:
            return over_resamples(differences[0], self._resampled[label] - self._resampled[other])
        return over_folds(differences, self.test_to_train)

    @functools.cached_property
    def summary(self) -> pd.DataFrame:
        """One row per method. `difference` is from the reference method, and `gain` over the covariates."""
        table = pd.DataFrame([self._summarise(label) for label in self.methods])
        for name, other in ("difference", self.reference), ("gain", self.clinical):
            if other is not None:
                found = [
                    Estimate() if each == other else self.difference(each, other) for each in self.methods
                ]
                table = table.join(pd.DataFrame([each.columns(name) for each in found]))
                table[f"{name}_p_holm"] = holm(np.array([each.p for each in found]))
        table["reference"] = self.reference
        return table.assign(simulated=True) if self.study.simulated else table

    @functools.cached_property
    def within(self) -> pd.DataFrame:
        """The C-index within the levels of each of `columns`: see `within.breakdown`."""
        tested = {label: self.tested(label) for label in self.methods}
        return breakdown(self.data.cohort, self.columns, tested, self.folds, self.test_to_train)

    def _outcomes(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.data.cohort.time[rows], self.data.cohort.event[rows]

    def _summarise(self, label: str) -> dict[str, object]:
        scores = self.scores[self.scores["method"] == label]
        row = {"method": label, "c_index": scores["c_index"].mean(), "sd": scores["c_index"].std()}
        for measure in _MEASURES:
            row |= self.estimate(label, measure).columns(measure)
        status = scores["status"]
        return row | {
            "folds": (status == "ok").sum(),
            "failed_folds": (status == "failed").sum(),
            "undefined_folds": (status == "undefined").sum(),
        }

    @functools.cached_property
    def _resampled(self) -> dict[str, np.ndarray]:
        """A single split has no spread over folds, so its test patients are resampled."""
        count, (fold,) = self.study.evaluation.bootstraps, self.folds
        time, event = self._outcomes(fold.test)
        resampled = {label: np.full(count, np.nan) for label in self.methods}
        for index, rows in enumerate(resamples(len(time), count, self.study.seed)):
            for label in self.methods:
                for _, predicted in self.tested(label):
                    resampled[label][index] = concordance_index(time[rows], event[rows], predicted.risk[rows])
        return resampled


def is_clinical(choice: Choice) -> bool:
    return (choice.name, choice.views) == (CLINICAL, (COVARIATES,))
