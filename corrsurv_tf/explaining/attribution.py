"""Integrated gradients (Sundararajan, Taly and Yan 2017), from the typical patient to each real one."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf
from scipy import sparse

from corrsurv_tf.cohort.contract import Contract
from corrsurv_tf.explaining.wiring import CutModel, Summaries
from corrsurv_tf.progress import progress

STEPS = 16
_NUMBERS_AT_ONCE = 2**21


@dataclasses.dataclass(frozen=True, eq=False)
class Attributions:
    features: pd.DataFrame
    """`view`, `feature`, and the feature's `column` in its table. Patches or embeddings are one, at -1."""
    by_member: np.ndarray
    """[members, patients, features]. Each member's add up to its risk, less its reference risk."""
    risk: np.ndarray
    reference: np.ndarray
    """[patients]: the risk of a typical patient with the same views."""


def attribute(model: CutModel, contract: Contract, summaries: Summaries, present: np.ndarray) -> Attributions:
    """`present` is bool [patients, views]."""
    features, owners = _features(model, contract)
    by_member = np.empty((model.members, len(present), len(features)), np.float32)
    risk, reference = np.empty((2, len(present)), np.float32)
    size = max(1, _NUMBERS_AT_ONCE // (STEPS * owners.shape[0]))
    for start in progress(range(0, len(present), size), "Attributing", unit="batch"):
        rows = slice(start, start + size)
        batch = {name: [values[rows] for values in summaries[name]] for name in model.views}
        ends, starts = (np.array(model.risks(each, present[rows])) for each in (batch, {}))
        for member, parts in enumerate(_integrate(model, batch, present[rows])):
            by_member[member, rows] = _adding_up(parts @ owners, (ends - starts)[:, member])
        risk[rows], reference[rows] = ends.mean(axis=1), starts.mean(axis=1)
    # Rounding differs with a row's place in its batch, and the same views must give the very same number.
    _, first, pattern = np.unique(present, axis=0, return_index=True, return_inverse=True)
    return Attributions(features, by_member, risk, reference[first][pattern])


def _features(model: CutModel, contract: Contract) -> tuple[pd.DataFrame, sparse.csr_array]:
    """The features that the model reads, and a 0/1 matrix [numbers at the cuts, features] of their owners."""
    features: list[tuple[str, str, int]] = []
    owners = []
    for name, cuts in model.cuts.items():
        view = contract.views[name]
        sources: list[Any] = [cut.source if view.features else np.full(cut.typical.size, -1) for cut in cuts]
        columns, owner = np.unique(np.concatenate(sources), return_inverse=True)
        owners.append(owner + len(features))
        features += [(name, view.features[at] if view.features else view.kind, at) for at in columns]
    identity = sparse.eye_array(len(features), dtype=np.float32, format="csr")
    return pd.DataFrame(features, columns=["view", "feature", "column"]), identity[np.concatenate(owners)]


def _integrate(model: CutModel, summaries: Summaries, present: np.ndarray) -> list[np.ndarray]:
    """For each member [patients, numbers at the cuts]: a number's change times its mean gradient."""
    patients, along = len(present), (np.arange(STEPS, dtype=np.float32) + 0.5) / STEPS
    changes, path = [], {}
    for name, cuts in model.cuts.items():
        own = [values - cut.typical for values, cut in zip(summaries[name], cuts, strict=True)]
        changes += [change.reshape(patients, -1) for change in own]
        path[name] = [
            tf.constant(np.multiply.outer(along, change).reshape(-1, *cut.typical.shape) + cut.typical)
            for change, cut in zip(own, cuts, strict=True)
        ]
    points = [point for own in path.values() for point in own]
    with tf.GradientTape(persistent=True, watch_accessed_variables=False) as tape:
        tape.watch(points)
        risks = tf.unstack(model.risks(path, np.tile(present, (STEPS, 1))), axis=1)
    return [
        np.hstack(changes)
        * np.hstack([np.reshape(each, (STEPS, patients, -1)).mean(0) for each in tape.gradient(risk, points)])
        for risk in risks
    ]


def _adding_up(parts: np.ndarray, total: np.ndarray) -> np.ndarray:
    """Shares the error of the integral's few steps among `parts` [patients, features], by their size."""
    size = np.abs(parts)
    share = size / size.sum(axis=1, keepdims=True).clip(np.finfo(np.float32).tiny)
    return parts + share * (total - parts.sum(axis=1))[:, None]
