"""Simulated cohorts for the questions that real ones cannot settle."""

from collections.abc import Iterator

import numpy as np
from scipy import optimize

from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.methods.interface import Fitted
from corrsurv_tf.methods.partial_likelihood import PartialLikelihood
from tests.cohorts import cohort_with, table, table_cohort
from tools.accuracy.scoring import build, c_index, spread

SEEDS = range(10)


def factor_cohort(patients: int, features: int, effect: float, seed: int) -> Cohort:
    """The cause of risk is faint in every feature, under stronger factors that the views do not share."""
    random = np.random.default_rng(seed)
    cause, views = random.normal(size=patients), {}
    for name in ("image", "genes"):
        own = random.normal(size=(patients, 10)) @ random.normal(0, 0.4, (10, features))
        views[name] = table(
            np.outer(cause, random.normal(0, 0.25, features)) + own + random.normal(size=own.shape)
        )
    return cohort_with(views, effect * cause, seed)


def with_30_complete(patients: int, features: int, effect: float, seed: int) -> Cohort:
    return _apart(table_cohort(patients, features, effect, seed), 30)


def with_none_complete(patients: int, features: int, effect: float, seed: int) -> Cohort:
    return _apart(table_cohort(patients, features, effect, seed), 0)


def unrelated_with_none_complete(patients: int, features: int, effect: float, seed: int) -> Cohort:
    """Each view measures a cause of its own."""
    random = np.random.default_rng(seed)
    causes = random.normal(size=(2, patients))
    image, genes = (
        table(np.outer(cause, np.arange(features) < 3) + 0.6 * random.normal(size=(patients, features)))
        for cause in causes
    )
    return _apart(cohort_with({"image": image, "genes": genes}, 0.7 * effect * causes.sum(axis=0), seed), 0)


def _apart(cohort: Cohort, complete: int) -> Cohort:
    """Of the first 300 patients, all but `complete` keep one view or the other."""
    for first, view in enumerate(cohort.views.values(), complete):
        view.values[first:300:2] = np.nan
    return cohort


CALIBRATION = (
    (table_cohort, 150, 20, 1.0),
    (table_cohort, 400, 20, 0.5),
    (table_cohort, 400, 100, 1.5),
    (table_cohort, 150, 500, 1.0),
    (table_cohort, 150, 500, 0.5),
    (table_cohort, 300, 500, 1.0),
    (table_cohort, 300, 2000, 1.0),
    (factor_cohort, 150, 500, 1.0),
    (factor_cohort, 300, 2000, 0.5),
    (with_30_complete, 300, 20, 1.0),
    (with_none_complete, 300, 20, 1.0),
    (unrelated_with_none_complete, 300, 20, 1.0),
)


def few_outcomes(seed: int) -> tuple[Cohort, Cohort]:
    """600 pairs of which 100 have an outcome, and test patients."""
    cohort = factor_cohort(1600, 100, 1.0, seed)
    training = cohort.take(np.arange(600))
    training.time[100:], training.event[100:] = np.nan, False
    return training, cohort.take(np.arange(600, 1600))


def run() -> Iterator[str]:
    views = ["image", "genes"]
    default, uncorrelated = build("corrsurv", views), build("corrsurv", views, model={"correlate": False})
    scores = [
        [c_index(each.fit(training), test) for each in (default, uncorrelated)]
        for training, test in map(few_outcomes, SEEDS)
    ]
    yield f"100 outcomes and 500 more pairs: C {np.mean(scores, 0).round(3)}, gain {spread(-np.diff(scores))}"
    for make, patients, features, effect in CALIBRATION:
        slopes = []
        for seed in SEEDS:
            cohort = make(patients + 2000, features, effect, seed)
            fitted = default.fit(cohort.take(np.arange(patients)))
            slopes.append(slope(fitted, cohort.take(np.arange(patients, len(cohort)))))
        found = f"{spread(slopes)}, from {min(slopes):.2f} to {max(slopes):.2f}"
        yield f"slope, {make.__name__}: {patients} patients, 2 x {features}, effect {effect}: {found}"


def slope(fitted: Fitted, test: Cohort) -> float:
    risk, likelihood = fitted.risk(test), PartialLikelihood(test.time, test.event)
    return optimize.minimize_scalar(lambda factor: likelihood.loss(factor * risk)).x
