"""Simulated cohorts for the questions that real ones cannot settle."""

from collections.abc import Iterator

import numpy as np
from scipy import optimize

from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.methods.partial_likelihood import PartialLikelihood
from tests.cohorts import cohort_with, table, table_cohort
from tools.accuracy.scoring import build, c_index, spread

SEEDS = range(6)


def few_outcomes(seed: int) -> tuple[Cohort, Cohort]:
    """600 pairs of which 100 have an outcome, and test patients.

    The cause of risk is faint in each view, under stronger factors that the views do not share.
    """
    random = np.random.default_rng(seed)
    cause, views = random.normal(size=1600), {}
    for name in ("image", "genes"):
        own = random.normal(size=(1600, 10)) @ random.normal(0, 0.4, (10, 100))
        views[name] = table(
            np.outer(cause, random.normal(0, 0.25, 100)) + own + random.normal(size=own.shape)
        )
    cohort = cohort_with(views, cause, seed)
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
    for patients, features, effect in ((150, 20, 1.0), (400, 20, 0.5), (300, 500, 1.0), (400, 100, 1.5)):
        slopes = []
        for seed in SEEDS:
            cohort = table_cohort(patients + 2000, features, effect, seed)
            fitted = default.fit(cohort.take(np.arange(patients)))
            slopes.append(_slope(fitted.risk(test := cohort.take(np.arange(patients, len(cohort)))), test))
        found = f"{spread(slopes)}, from {min(slopes):.2f} to {max(slopes):.2f}"
        yield f"calibration slope, {patients} patients, 2 x {features} features, effect {effect}: {found}"


def _slope(risk: np.ndarray, test: Cohort) -> float:
    likelihood = PartialLikelihood(test.time, test.event)
    return optimize.minimize_scalar(lambda slope: likelihood.loss(slope * risk)).x
