"""The default method with a part taken out, or with views added or hidden, on the seven table tasks."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.cohort.reading import read_study
from corrsurv_tf.evaluation.folds import fold_table, split
from corrsurv_tf.methods.corrsurv import CorrSurv
from corrsurv_tf.methods.interface import Folders
from corrsurv_tf.models.terms import Regressions
from tests.cohorts import table
from tools.accuracy.scoring import KEPT, build, c_index, row, spread
from tools.accuracy.tasks import TASKS, study_of

Experiment = Callable[[Cohort, np.ndarray, np.ndarray, str], dict[str, float]]
"""From a cohort, its training and test rows and the fold's name, to the C-index of each variant."""


class Without(CorrSurv):
    """A fold's variants follow its whole model, and share that model's regressions."""

    left_out: tuple[str, ...] = ()

    def regress(self, *arguments: Any) -> tuple[Regressions | None, list[np.ndarray]]:
        if not self.left_out:
            self._regressed = super().regress(*arguments)
        return self._regressed

    def priors(self, patterns: np.ndarray, regressions: Regressions | None) -> list[tuple[str, np.ndarray]]:
        parts = [
            (name, share * (not name.startswith(self.left_out)))
            for name, share in super().priors(patterns, regressions)
        ]
        return (
            [(name, share / sum(each for _, each in parts)) for name, share in parts]
            if self.left_out
            else parts
        )


def parts(task: str, views: list[str], seed: int) -> Experiment:
    method = Without(study_of(task, f"seed={seed}"), tuple(views))
    uncorrelated = build("corrsurv", views, seed=seed, model={"correlate": False})

    def on_fold(cohort: Cohort, train: np.ndarray, test: np.ndarray, name: str) -> dict[str, float]:
        scores, folders = {}, Folders(checkpoints=KEPT / "ablation" / task / name)  # one network serves all
        for method.left_out in ((), ("network",), ("dense",), ("sparse",), ("dense", "sparse")):
            label = f"without {' and '.join(method.left_out)}" if method.left_out else "whole"
            scores[label] = c_index(method.fit(cohort.take(train), folders), cohort.take(test))
        return scores | {"without stage 1": c_index(uncorrelated.fit(cohort.take(train)), cohort.take(test))}

    return on_fold


def missing(task: str, views: list[str], seed: int) -> Experiment:
    both, with_noise = (build("corrsurv", each, seed=seed) for each in (views, [*views, "noise"]))
    alone = [build(f"corrsurv/{view}", views, seed=seed) for view in views]

    def on_fold(cohort: Cohort, train: np.ndarray, test: np.ndarray, name: str) -> dict[str, float]:
        random = np.random.default_rng(seed)
        fitted = both.fit(cohort.take(train), Folders(checkpoints=KEPT / "ablation" / task / name))
        scores = {"whole": c_index(fitted, cohort.take(test))}
        noisy = _with(cohort, "noise", random.normal(size=(len(cohort), 200)))
        scores["with a view of noise"] = c_index(with_noise.fit(noisy.take(train)), noisy.take(test))
        for label, method, other in zip(("image", "molecular"), alone, views[::-1], strict=True):
            hidden = _with(cohort, other, np.nan * cohort.views[other].values)
            scores[f"{label} view, the other hidden"] = c_index(fitted, hidden.take(test))
            scores[f"{label} view, trained alone"] = c_index(
                method.fit(cohort.take(train)), cohort.take(test)
            )
        patchy, lacks = cohort, random.choice([0, 1, 2], len(cohort), p=[0.2, 0.2, 0.6])
        for index, view in enumerate(views):
            patchy = _with(patchy, view, np.where(lacks[:, None] == index, np.nan, cohort.views[view].values))
        for label, rows in (
            ("40% incomplete, all used", train),
            ("the complete 60% only", train[lacks[train] == 2]),
        ):
            scores[label] = c_index(both.fit(patchy.take(rows)), cohort.take(test))
        return scores

    return on_fold


def _with(cohort: Cohort, view: str, values: np.ndarray) -> Cohort:
    return dataclasses.replace(cohort, views={**cohort.views, view: table(values)})


def _over_tasks(experiment: Callable[[str, list[str], int], Experiment]) -> Iterator[str]:
    """Each repeat of the folds has a seed of its own."""
    results: list[list[dict[str, float]]] = []
    for task in TASKS:
        data = read_study(study := study_of(task))
        results.append([])
        repeats = itertools.groupby(split(fold_table(data, study), data, None), lambda fold: fold.repeat)
        for seed, (_, folds) in enumerate(repeats):
            on_fold = experiment(task, list(study.views), seed)
            results[-1] += [on_fold(data.cohort, f.train, f.test, f"{seed}-{f.number}") for f in folds]
    means = {
        label: np.mean([[fold[label] for fold in task] for task in results], 1) for label in results[0][0]
    }
    for label, scores in means.items():
        yield f"{row(label, scores)} {spread(scores - means['whole'])} |"


EXPERIMENTS = {"ablation": lambda: _over_tasks(parts), "missing": lambda: _over_tasks(missing)}
