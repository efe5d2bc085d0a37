"""Scores on the shared tasks, through `crossval` as a user runs it."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from corrsurv_tf import outputs, prepare
from corrsurv_tf.api.crossval import crossval
from corrsurv_tf.config.loading import load_study
from corrsurv_tf.config.study import Study
from corrsurv_tf.evaluation.folds import fold_table, split, stratified
from tools.accuracy.scoring import KEPT, c_index, row
from tools.benchmarks.cox_baselines import TASKS
from tools.benchmarks.harness import shared_data


def study_of(task: str, *settings: str) -> Study:
    return load_study(shared_data() / "tasks" / f"{task}.yaml", ["evaluation.report=false", *settings])


def summary(task: str, methods: Sequence[str], *settings: str) -> pd.DataFrame:
    folder = KEPT / f"{task}-{outputs.digest(methods, settings)}"
    return crossval(study_of(task, *settings), methods, folder).summary.set_index("method")


def table(label: str, summaries: list[pd.DataFrame], column: str = "c_index") -> Iterator[str]:
    for method in summaries[0].index:
        yield row(f"{method}{label}", [each.loc[method, column] for each in summaries])


def seven() -> Iterator[str]:
    summaries = [summary(task, ["corrsurv", "deepcorrsurv", "lasso_cox", "ridge_cox"]) for task in TASKS]
    yield from table("", summaries)
    for column in ("brier", "brier_kaplan_meier"):
        yield next(table(f", {column}", summaries, column))


def seeds() -> Iterator[str]:
    for seed in (1, 2):
        yield from table(f", seed {seed}", [summary(task, ["corrsurv"], f"seed={seed}") for task in TASKS])


def covariates() -> Iterator[str]:
    given = {task: "[age,stage]" if task[:4] in ("lusc", "kirc") else "[age]" for task in TASKS}
    summaries = [summary(task, ["corrsurv", "lasso_cox"], f"covariates={given[task]}") for task in TASKS]
    yield from table(", with covariates", summaries)


def fresh_folds() -> Iterator[str]:
    summaries = []
    for task in TASKS:
        study, random = study_of(task), np.random.default_rng(2028)
        folds = pd.read_csv(study.folds, index_col=0)
        event = pd.read_csv(study.clinical.path, index_col=0).loc[folds.index, "event"].to_numpy(bool)
        fresh = folds.apply(lambda _, event=event, random=random: stratified(event, 5, random) + 1)
        outputs.write_csv(KEPT / f"{task}-folds.csv", fresh.reset_index())
        summaries.append(
            summary(task, ["corrsurv", "lasso_cox", "ridge_cox"], f"folds={KEPT}/{task}-folds.csv")
        )
    yield from table(", fresh folds", summaries)


def one_view() -> Iterator[str]:
    yield from table(
        ", metabric, gbsg, support", [summary(task, ["corrsurv"]) for task in ("metabric", "gbsg", "support")]
    )


def published() -> Iterator[str]:
    methods = ["corrsurv/image", "corrsurv/image+cnv+markers", "corrsurv"]
    yield from table(", glioma_published", [summary("glioma_published", methods)])


def pixels() -> Iterator[str]:
    yield from table(", glioma_pixels", [summary("glioma_pixels", ["corrsurv", "deepcorrsurv", "cnn_surv"])])


def stains() -> Iterator[str]:
    """On two folds and 16 epochs, because normalising every patch is slow."""
    for setting in ("seed=0", "model.normalise_stain=true", "training.jitter_stain=true"):
        study = study_of("glioma_pixels", "training.epochs=16", setting)
        data, (choice,) = prepare.load(study, ["cnn_surv"])
        method, take = choice.build(study), data.cohort.take
        folds = split(fold_table(data, study), data, None)[:2]
        yield row(setting, [c_index(method.fit(take(fold.train)), take(fold.test)) for fold in folds])


def paper() -> Iterator[str]:
    summaries = [summary(task, ["paper"]) for task in ("lusc_rppa", "gbm_pixels")]
    for lusc, gbm in zip(*(each.itertuples() for each in summaries), strict=True):
        yield f"| {lusc.Index} | {lusc.c_index:.3f} ({lusc.sd:.3f}) | {gbm.c_index:.3f} ({gbm.sd:.3f}) |"


EXPERIMENTS = {
    each.__name__: each
    for each in (seven, seeds, covariates, fresh_folds, one_view, published, pixels, stains, paper)
}
