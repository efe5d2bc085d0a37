"""The C-index among patients who share a hospital or a subtype, and of that column alone.

A model that only recognises the hospital scores well overall, and 0.5 within hospitals.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from corrsurv_tf.baseline import breslow
from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.evaluation.folds import Fold
from corrsurv_tf.evaluation.scores import Tested
from corrsurv_tf.metrics.concordance import concordance_index, concordance_within
from corrsurv_tf.metrics.intervals import Estimate, over_folds

ALL_LEVELS, COLUMN_ALONE = "(all levels)", "(column alone)"
FEWEST = 10
"""A level with fewer patients gets no row: it says little, and its name might point to a patient."""
_HEADER = ["column", "level", "method", "patients", "events", *Estimate().columns("c_index")]


def breakdown(
    cohort: Cohort,
    columns: Mapping[str, np.ndarray],
    tested: Mapping[str, Sequence[Tested]],
    folds: Sequence[Fold],
    test_to_train: float,
) -> pd.DataFrame:
    """Rows for the column alone (learned on `folds`), then for each method within all levels and each one."""
    time, event = cohort.time, cohort.event
    everyone = np.unique(np.concatenate([fold.test for fold in folds]))
    rows = []
    for column, values in columns.items():
        names, level = np.unique(values, return_inverse=True)
        counts = np.bincount(level[everyone])
        overall = (len(everyone), event[everyone].sum())
        scores = {COLUMN_ALONE: [_alone(cohort, level, fold) for fold in folds]} | {
            label: [concordance_within(time[at], event[at], each.risk, level[at]) for at, each in sets]
            for label, sets in tested.items()
        }
        for label, per_fold in scores.items():
            mean = over_folds(np.array(per_fold), test_to_train).share()
            rows.append((column, ALL_LEVELS, label, *overall, mean.value, mean.low, mean.high))
        for index in np.argsort(-counts, kind="stable")[: (counts >= FEWEST).sum()]:
            size = (counts[index], event[everyone][level[everyone] == index].sum())
            for label, sets in tested.items():
                c_index = _among(cohort, level == index, sets) if sets else np.nan
                rows.append((column, str(names[index]), label, *size, c_index, np.nan, np.nan))
    return pd.DataFrame(rows, columns=_HEADER)


def _alone(cohort: Cohort, level: np.ndarray, fold: Fold) -> float:
    """A level's risk is its observed over its expected events in training, shrunk by one of each."""
    train = fold.train[cohort.has_outcome[fold.train]]
    time, event = cohort.time[train], cohort.event[train]
    expected = breslow(time, event, np.zeros(len(train)), time)
    observed, expected = (np.bincount(level[train], each, level.max() + 1) for each in (event, expected))
    risk = (observed + 1) / (expected + 1)
    return concordance_index(cohort.time[fold.test], cohort.event[fold.test], risk[level[fold.test]])


def _among(cohort: Cohort, chosen: np.ndarray, sets: Sequence[Tested]) -> float:
    """One level has few patients in a fold, so its pairs are counted within folds and then added up."""
    rows = np.concatenate([each.rows for each in sets])
    risk = np.concatenate([each.predicted.risk for each in sets])
    fold = np.repeat(np.arange(len(sets)), [len(each.rows) for each in sets])
    kept = chosen[rows]
    return concordance_within(cohort.time[rows[kept]], cohort.event[rows[kept]], risk[kept], fold[kept])
