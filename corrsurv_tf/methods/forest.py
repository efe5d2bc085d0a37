"""scikit-survival's random survival forest, whose leaf size is chosen on out-of-bag patients."""

import math
from typing import Any

import numpy as np

from corrsurv_tf.errors import InputError
from corrsurv_tf.methods.design import Design, LinearFit, Sample, TableFit, TableMethod

LEAF_SIZES = (3, 8, 20)
TRIAL_TREES = 100
TREES = 300
_TIMES = 64  # the cost of a split grows with the number of distinct times


class ForestFit(TableFit):
    def __init__(self, design: Design, forest: Any, columns: np.ndarray) -> None:
        super().__init__(design, {"leaf_size": forest.min_samples_leaf, "trees": forest.n_estimators})
        self._forest = forest
        self._columns = columns

    def score(self, x: np.ndarray) -> np.ndarray:
        return self._forest.predict(x[:, self._columns])


class Forest(TableMethod):
    def fit_sample(self, design: Design, sample: Sample, present: np.ndarray) -> TableFit:
        try:
            from sksurv.ensemble import RandomSurvivalForest
            from sksurv.util import Surv
        except ImportError:
            raise InputError(
                "forest needs scikit-survival, which is optional because its licence is the GPL.\n"
                'Install it with: pip install "corrsurv[forest]"'
            ) from None

        if not sample.x.size:
            return LinearFit(design, np.zeros(0), {})
        # A split tries a square root of the columns. With this many copies, each covariate is usually one.
        copies = np.where(sample.shrunk, 1, math.isqrt(len(sample.shrunk)))
        columns = np.repeat(np.arange(len(copies)), copies)
        x = _with_donated_views(sample.x, design, present, self.study.seed)[:, columns]
        outcome = Surv.from_arrays(sample.event, _coarse(sample))
        settings = {"n_estimators": TRIAL_TREES, "random_state": self.study.seed, "low_memory": True}
        trials = (
            RandomSurvivalForest(min_samples_leaf=size, oob_score=True, **settings).fit(x, outcome)
            for size in LEAF_SIZES
        )
        forest = max(trials, key=lambda trial: trial.oob_score_)
        forest.set_params(n_estimators=TREES, warm_start=True, oob_score=False).fit(x, outcome)
        return ForestFit(design, forest, columns)


def _with_donated_views(x: np.ndarray, design: Design, present: np.ndarray, seed: int) -> np.ndarray:
    """Fills each missing view from a random patient. Trees would tell a row of means from a real one."""
    random, x = np.random.default_rng(seed), x.copy()
    for name, has in zip(design.transforms, present.T, strict=True):
        if has.any():
            donors, columns = random.choice(np.flatnonzero(has), (~has).sum()), design.column_views == name
            x[np.ix_(~has, columns)] = x[np.ix_(donors, columns)]
    return x


def _coarse(sample: Sample) -> np.ndarray:
    """Each time's step on a grid of event times."""
    grid = np.unique(np.quantile(sample.time[sample.event], np.arange(_TIMES) / _TIMES, method="lower"))
    return np.searchsorted(grid, sample.time, side="right") + 1.0
