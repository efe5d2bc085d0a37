"""Concordance: how often, of two patients, the one with the earlier event has the higher risk."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from corrsurv_tf.metrics.arrays import as_outcomes, per_patient
from corrsurv_tf.metrics.kaplan_meier import uncensored


class Pairs(NamedTuple):
    """One entry per event, about the patients who are known to have outlived it."""

    time: np.ndarray
    comparable: np.ndarray
    """How many they are. A patient censored at the event's time counts, and another event then does not."""
    concordant: np.ndarray
    """How many of them have a lower risk, with an equal risk counted as a half."""


def concordance_index(time: ArrayLike, event: ArrayLike, risk: ArrayLike) -> float:
    """Harrell's C, with the tie rules of R's `survival`. NaN where no pair of patients is comparable.

    >>> concordance_index([1, 1, 2, 3], [1, 0, 1, 1], [3, 1, 2, 2])
    0.875
    """
    pairs = count_pairs(time, event, risk)
    return _share(pairs.concordant.sum(), pairs.comparable.sum())


def uno_concordance(time: ArrayLike, event: ArrayLike, risk: ArrayLike, until: float = np.inf) -> float:
    """Uno's C (2011) over the events up to `until`. Its weights undo the effect of censoring on Harrell's."""
    pairs = count_pairs(time, event, risk)
    weight = (pairs.time <= until) / uncensored(time, event).before(pairs.time) ** 2
    return _share(weight @ pairs.concordant, weight @ pairs.comparable)


def concordance_within(time: np.ndarray, event: np.ndarray, risk: np.ndarray, stratum: np.ndarray) -> float:
    """Harrell's C over the pairs of patients who share a stratum."""
    stratum, time, risk = (np.unique(each, return_inverse=True)[1] for each in (stratum, time, risk))
    # Each stratum is moved later and higher than the last, so that no pair across strata is concordant.
    shift = stratum * len(time)
    concordant = count_pairs(time + shift, event, risk + shift).concordant.sum()
    all_tied = count_pairs(time + shift, event, shift).concordant.sum()
    return _share(concordant, 2 * all_tied)


def count_pairs(time: ArrayLike, event: ArrayLike, risk: ArrayLike) -> Pairs:
    """Counts in O(n log n), with array operations alone, so that nothing has to be compiled."""
    time, event = as_outcomes(time, event)
    times, time_rank = np.unique(-time, return_inverse=True)
    _, risk_rank = np.unique(per_patient("risk", risk, len(time)), return_inverse=True)
    position, last = np.arange(len(time)), len(time) - 1

    # Latest first, censored before events, then highest risk first: whoever comes before an event
    # with a lower risk is then concordant with it.
    key = np.sort((2 * time_rank + event) << 31 | last - risk_rank)
    outcome, risk_rank = key >> 31, last - (key & 2**31 - 1)
    by_risk = last - (np.sort(risk_rank << 31 | last - position) & 2**31 - 1)
    rank = np.empty_like(position)
    rank[by_risk] = position

    equal_before = np.cumsum(np.bincount(risk_rank))[risk_rank] - 1 - rank
    tied = equal_before - (position - _start_of_run(key))
    concordant = _smaller_before(rank) + tied / 2
    events = np.flatnonzero(outcome & 1)
    return Pairs(-times[outcome[events] >> 1], _start_of_run(outcome)[events], concordant[events])


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan


def _start_of_run(ordered: np.ndarray) -> np.ndarray:
    """For each entry, the position of the first that equals it."""
    start = np.arange(len(ordered))
    start[1:] *= ordered[1:] != ordered[:-1]
    return np.maximum.accumulate(start)


def _smaller_before(permutation: np.ndarray) -> np.ndarray:
    """For each entry of a permutation of 0..n-1, how many earlier entries are smaller.

    Entries are split by each bit in turn, from the highest, keeping their order. Those that share their
    higher bits then lie together, and an entry with a 1 is larger than its group's earlier entries with a 0.
    """
    bits = max(len(permutation) - 1, 1).bit_length()
    # Padding to a power of two makes all groups one size. Each count rides in its entry's high half.
    entries = np.concatenate([permutation, np.arange(len(permutation), 2**bits)])
    ones_before = np.arange(2**bits // 2)
    for bit in reversed(range(bits)):
        is_one = (entries & 1 << bit).astype(bool)
        ones = np.flatnonzero(is_one)
        zeros_before = ones - ones_before - (ones_before & -(1 << bit))
        entries = np.concatenate([entries[np.flatnonzero(~is_one)], entries[ones] + (zeros_before << 32)])
    counts = np.empty_like(entries)
    counts[entries & 2**32 - 1] = entries >> 32
    return counts[permutation]
