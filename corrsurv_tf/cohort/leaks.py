"""Finds the outcome, or a column made from it, among features: a model would only read the answer back."""

import math
from collections.abc import Collection

import numpy as np
import pandas as pd

from corrsurv_tf.cohort.cells import key
from corrsurv_tf.cohort.sources import OUTCOME_COLUMNS
from corrsurv_tf.cohort.views import TableView

_BY_CHANCE = 1e-4  # how often a whole table of honest features may be refused
_ENOUGH = 3000  # patients
_SUSPECTS = 10
_BLOCK = 128
_NEARLY = 0.99


def leaked(view: TableView, names: Collection[str], time: np.ndarray, event: np.ndarray) -> list[str]:
    """The features that are outcomes by name or by value. `names` are the study's outcome columns."""
    outcome_names = OUTCOME_COLUMNS | set(map(key, names))
    found = [name for name in view.features if key(name) in outcome_names]
    rows = np.flatnonzero(~np.isnan(time) & view.present)
    rows = rows[:: len(rows) // _ENOUGH + 1]
    if len(rows) > 2:
        odds = math.log(len(view.features) / _BY_CHANCE)
        for index in _suspects(view.values, rows, time[rows], event[rows]):
            if _follows_outcome(view.values[rows, index], time[rows], event[rows], odds):
                found.append(view.features[index])
    return list(dict.fromkeys(found))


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


def _follows_outcome(feature: np.ndarray, time: np.ndarray, event: np.ndarray, odds: float) -> bool:
    known = np.isfinite(feature)
    feature, time, event = feature[known], time[known], event[known]
    if 0 < event.sum() < len(event) and _log_orders(event) > odds:
        happened, censored = feature[event], feature[~event]
        if happened.min() > censored.max() or happened.max() < censored.min():
            return True
    # Among the events alone too: "died within three years" follows their times, and not the others'.
    for among in (np.ones_like(event), event):
        ordered = feature[among][np.unique(time[among], return_index=True)[1]]
        steps = np.diff(ordered)
        if ((steps >= 0).all() or (steps <= 0).all()) and _log_orders(ordered) > odds:
            return True
    if len(feature) < 20 or not np.ptp(feature) or not np.ptp(time):
        return False
    return bool(abs(np.corrcoef(pd.Series(feature).rank(), pd.Series(time).rank())[0, 1]) > _NEARLY)


def _log_orders(values: np.ndarray) -> float:
    """The log of the odds against these values falling in rising or falling order by chance."""
    counts = np.unique(values, return_counts=True)[1]
    return math.lgamma(len(values) + 1) - sum(math.lgamma(count + 1) for count in counts) - math.log(2)
