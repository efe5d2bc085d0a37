"""Cross-validation: every method on the same folds."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from corrsurv_tf import outputs
from corrsurv_tf.cohort.cohort import StudyData
from corrsurv_tf.config.study import Study
from corrsurv_tf.evaluation.columns import columns_within
from corrsurv_tf.evaluation.fitting import Failure, Fitter, Job
from corrsurv_tf.evaluation.folds import Fold, fold_table, split
from corrsurv_tf.evaluation.results import CrossValidation, MethodResult
from corrsurv_tf.evaluation.runs import identity
from corrsurv_tf.evaluation.scheduling import run_jobs
from corrsurv_tf.evaluation.scores import Predictions
from corrsurv_tf.evaluation.timeline import Timeline, make_timeline, round_horizons
from corrsurv_tf.methods.registry import Choice
from corrsurv_tf.progress import log


def cross_validate(
    data: StudyData,
    study: Study,
    choices: Sequence[Choice],
    folder: Path | None = None,
    reference: str | None = None,
) -> CrossValidation:
    """Fits each of `choices` on each fold. A fold that fails is recorded, and the others finish.

    Args:
        folder: where finished folds, TensorBoard logs and checkpoints go (`fitting.FOLDERS`), so that
            a second call does only what is left. Without it nothing is written.
        reference: the label of the method that the others are compared with. By default, the first.
    """
    columns = columns_within(data, study.evaluation)
    table = fold_table(data, study)
    folds = split(table, data, study.evaluation.group)
    timeline = _timeline(data, study, folds)
    cohort = data.cohort
    run = outputs.digest(identity(data, study), cohort.time.tolist(), cohort.event.tolist())
    jobs = [Job(choice, fold, run, folder) for choice in choices for fold in folds]
    results = {choice.label: MethodResult(choice) for choice in choices}

    def finished(job: Job, result: Predictions | Failure) -> None:
        method = results[job.choice.label]
        if isinstance(result, Failure):
            if result.reason not in method.failures.values():
                log.warning(f"{job.choice.label} failed on {job.fold}. {result.reason}")
            method.failures[job.fold] = result.reason
        else:
            job.save(result)
            method.predictions[job.fold] = result

    left = []
    for job in jobs:
        if saved := job.saved():
            results[job.choice.label].predictions[job.fold] = saved
        else:
            left.append(job)
    resumed = f", {len(jobs) - len(left)} already done" if len(left) < len(jobs) else ""
    log.info(f"Cross-validation: {len(jobs)} fits{resumed}.")
    run_jobs(left, Fitter(cohort, study, timeline.times), finished, single_split=len(folds) == 1)
    return CrossValidation(
        data, study, table, folds, timeline, results, reference or choices[0].label, columns
    )


def _timeline(data: StudyData, study: Study, folds: list[Fold]) -> Timeline:
    """One for all folds, so that their scores can be averaged. It sets where models are scored, no more."""
    time = data.cohort.time[np.unique(np.concatenate([fold.test for fold in folds]))]
    shortest = min(data.cohort.time[fold.test].max() for fold in folds)
    return make_timeline(time, study.horizons or round_horizons(time), limit=max(shortest, np.median(time)))
