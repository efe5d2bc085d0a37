"""The account of a cohort that `check`, `train` and `crossval` print. It names no patient and no path."""

import collections

import numpy as np

from corrsurv_tf.cohort.cohort import Cohort, StudyData
from corrsurv_tf.cohort.views import PatchView, TableView, View


def summary(data: StudyData) -> str:
    has_outcomes = data.cohort.has_outcome.any()
    cohort = data.cohort if data.in_study.all() or not has_outcomes else data.cohort.take(data.in_study)
    lines = [_outcomes(cohort) if has_outcomes else f"{len(cohort):,} patients, with no outcomes."]
    if extra := len(data.cohort) - len(cohort):
        lines.append(f"{extra:,} more patients may be trained on, and are never tested.")
    if data.folds is not None:
        lines.append(f"The folds file has {_count(data.folds.shape[1], 'repeat')}.")
    sections = {
        "Views": [f"{name}: {_size(view)}" for name, view in cohort.views.items()],
        "Overlap": _overlap(cohort) if len(cohort.views) > 1 else [],
        "How the files were read": list(data.notes),
        "Left out": [
            f"{n:,}: {why}" for why, n in data.excluded["reason"].value_counts().items() if has_outcomes
        ],
    }
    for title, items in sections.items():
        lines += [title, *(f"  {item}" for item in items)] if items else []
    return "\n".join(lines)


def median_follow_up(time: np.ndarray, event: np.ndarray) -> float:
    """By the reverse Kaplan-Meier estimate, in which censoring is the event. NaN if it is not reached."""
    times, index, leaving = np.unique(time, return_inverse=True, return_counts=True)
    at_risk = leaving[::-1].cumsum()[::-1]
    followed = np.cumprod(1 - np.bincount(index, ~event) / at_risk)
    reached = times[followed <= 0.5 + 1e-9]
    return float(reached[0]) if len(reached) else np.nan


def _outcomes(cohort: Cohort) -> str:
    median = median_follow_up(cohort.time, cohort.event)
    follow_up = (
        "not reached" if np.isnan(median) else f"{round(median, 1):,g} {cohort.unit or '(no unit stated)'}"
    )
    endpoint = f" ({cohort.endpoint})" if cohort.endpoint else ""
    return (
        f"{len(cohort):,} patients, {_count(cohort.event.sum(), 'event')}{endpoint}.\n"
        f"Median follow-up (reverse Kaplan-Meier): {follow_up}."
    )


def _size(view: View) -> str:
    patients = f"{view.present.sum():,} patients"
    if isinstance(view, TableView):
        return f"{patients}, {_table_size(view)}"
    shape = f"of {view.size} pixels" if isinstance(view, PatchView) else f"embedded in {view.width} numbers"
    if isinstance(view, PatchView) and view.mpp:
        shape += f" at {view.mpp:g} microns per pixel"
    table = f"; its table has {_size(view.table)}" if view.table else ""
    return f"{patients}, {view.counts.sum():,} patches {shape}{table}"


def _table_size(view: TableView) -> str:
    cells = int(view.present.sum()) * len(view.features)
    filled = np.isfinite(view.values).sum(axis=0)
    blanks = cells - int(filled.sum())
    constant = np.fmin.reduce(view.values, initial=np.inf) == np.fmax.reduce(view.values, initial=-np.inf)
    kinds = {"wholly blank": (filled == 0).sum(), "constant": constant.sum()}
    unused = " and ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count)
    features = _count(len(view.features), "feature") + (f" ({unused}, which add nothing)" if unused else "")
    return f"{features}, {_count(blanks, 'blank')}" + (
        f" ({blanks / cells:.1%}, to be imputed)" if blanks else ""
    )


def _overlap(cohort: Cohort) -> list[str]:
    names = np.array(list(cohort.views))
    patterns = collections.Counter(map(tuple, cohort.present.tolist()))
    return [
        f"{count:,}: {' + '.join(names[list(has)]) or 'no view'}" for has, count in patterns.most_common()
    ]


def _count(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"
