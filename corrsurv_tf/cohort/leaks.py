"""Finds the outcome, or a column made from it, among features: a model would only read the answer back."""

import itertools
import math
from collections.abc import Collection

import numpy as np
import pandas as pd

from corrsurv_tf.cohort.cells import key
from corrsurv_tf.cohort.sources import DAYS, OUTCOME_COLUMNS
from corrsurv_tf.cohort.views import TableView

_BY_CHANCE = 1e-4  # how often a whole table of honest features may be refused
_ENOUGH = 3000  # patients
_SUSPECTS = 10
_BLOCK = 128
_NEARLY, _DOUBTFUL = 0.99, 0.95  # rank correlations with the time
_FEW_VALUES = 5
_FEWEST = 20  # patients, for such a correlation to mean anything


def leaked(
    view: TableView, names: Collection[str], time: np.ndarray, event: np.ndarray
) -> tuple[list[str], list[str]]:
    """The features that are outcomes by name or by value, and those that only follow the times very closely.

    `names` are the study's outcome columns.
    """
    outcome_names = OUTCOME_COLUMNS | set(map(key, names))
    found, doubtful = [name for name in view.features if key(name) in outcome_names], []
    rows = np.flatnonzero(~np.isnan(time) & view.present)
    rows = rows[:: len(rows) // _ENOUGH + 1]
    odds = math.log(len(view.features) / _BY_CHANCE)
    for index in _suspects(view.values, rows, time[rows], event[rows]) if len(rows) > 2 else ():
        known = rows[np.isfinite(view.values[rows, index])]
        feature = view.values[known, index]
        if _is_derived(feature, time[known], event[known], odds):
            found.append(view.features[index])
        elif len(known) >= _FEWEST and abs(_rank_correlation(feature, time[known])) > _DOUBTFUL:
            doubtful.append(view.features[index])
    return list(dict.fromkeys(found)), doubtful


def _suspects(values: np.ndarray, rows: np.ndarray, time: np.ndarray, event: np.ndarray) -> list[int]:
    """The features that correlate most with the outcome, since the exact test is too slow for a genome."""
    if values.shape[1] <= _BLOCK:
        return list(range(values.shape[1]))
    rank = pd.Series(time).rank().to_numpy()
    among_events = np.where(event, rank - rank[event].mean(), 0) if event.any() else rank
    targets = np.stack([rank - rank.mean(), among_events, event - event.mean()]).astype(np.float32)
    scores = []
    for start in range(0, values.shape[1], _BLOCK):
        block = values[:, start : start + _BLOCK]
        block = block.copy("K") if len(rows) == len(block) else block[rows]
        blank = np.isnan(block)
        with np.errstate(all="ignore"):
            if blank.any():
                block[blank] = 0
                block += blank * (block.sum(axis=0) / (~blank).sum(axis=0, dtype=np.float32))
            block -= block.mean(axis=0)
            scores.append(np.abs(targets @ block) / np.sqrt(np.einsum("ij,ij->j", block, block)))
    order = np.argsort(-np.nan_to_num(np.concatenate(scores, axis=1)), axis=1)
    return sorted(set(order[:, :_SUSPECTS].ravel().tolist()))


def _is_derived(feature: np.ndarray, time: np.ndarray, event: np.ndarray, odds: float) -> bool:
    if len(feature) < 3:
        return False
    if _marks_events(feature, event, odds):
        return True
    if _is_counted(time) and _is_counted(feature) and _rank_correlation(feature, time) ** 2 > _NEARLY:
        # Made-up patients are often numbered off in both, and then only a change of unit shows a copy.
        units = itertools.product(DAYS.values(), repeat=2)
        return len(time) > 5 and any(np.allclose(feature * a, time * b, rtol=0.02) for a, b in units)
    if _in_order(feature, time, odds) or _in_order(-feature, time, odds):
        return True
    # What falls with the time, less than exactly, may be a simulated cohort's true risk. Copies rise.
    if len(feature) >= _FEWEST and _rank_correlation(feature, time) > _NEARLY:
        return True
    # Among the events alone: "died within three years" follows their times, and not the others'.
    signs = (1, -1) if len(np.unique(feature)) <= _FEW_VALUES else (1,)
    return any(_in_order(sign * feature[event], time[event], odds) for sign in signs)


def _in_order(feature: np.ndarray, time: np.ndarray, odds: float) -> bool:
    """Whether the feature never falls as time goes on, and that is beyond chance."""
    ordered = feature[np.unique(time, return_index=True)[1]]
    return bool((np.diff(ordered) >= 0).all()) and _log_orders(ordered) > odds


def _marks_events(feature: np.ndarray, event: np.ndarray, odds: float) -> bool:
    """A predictor can part the events from the rest, but only a copy leaves a clear gap between them."""
    if event.all() or not event.any() or _log_orders(event) <= odds:
        return False
    low, high = sorted((feature[event], feature[~event]), key=np.min)
    gap = high.min() - low.max()
    return bool(gap > 0 and gap > min(low.std(), high.std()))


def _is_counted(values: np.ndarray) -> bool:
    steps = np.diff(np.sort(values))
    return bool(steps[0] > 0 and np.allclose(steps, steps[0], rtol=0.01))


def _rank_correlation(feature: np.ndarray, time: np.ndarray) -> float:
    if not (np.ptp(feature) and np.ptp(time)):
        return 0.0
    return float(np.corrcoef(pd.Series(feature).rank(), pd.Series(time).rank())[0, 1])


def _log_orders(values: np.ndarray) -> float:
    """The log of the odds against these values falling in rising or falling order by chance."""
    counts = np.unique(values, return_counts=True)[1]
    return math.lgamma(len(values) + 1) - sum(math.lgamma(count + 1) for count in counts) - math.log(2)
