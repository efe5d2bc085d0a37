"""The account of a cohort that `check`, `train` and `crossval` print."""

from corrsurv_tf.cohort.cohort import StudyData


def summary(data: StudyData) -> str:
    return f"{data.in_study.sum()} patients, {data.cohort.event[data.in_study].sum()} events."
