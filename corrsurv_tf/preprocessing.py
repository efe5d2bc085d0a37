"""Selection, imputation and scaling of a table, fitted in NumPy for layers and classical methods alike."""

import dataclasses
import warnings
from typing import Literal

import numpy as np
from scipy import special

from corrsurv_tf.cohort.views import TableView

Scaling = Literal["standard", "rank", "normal"]
_REACH = 10.0  # standard scores are clipped here, so that one wild value cannot swamp a risk
_PROBABILITIES = np.concatenate([[0], special.ndtr(np.linspace(-2, 2, 17)), [1]])


@dataclasses.dataclass(frozen=True, eq=False)
class TableTransform:
    """Maps raw values to `width` scaled columns, each a piecewise-linear function of one feature.

    A blank, an infinity, an unknown level and a column that was constant all become 0, the training mean.
    Constant columns keep their place, so that folds have the same shapes and share a trace.
    """

    source: np.ndarray
    """int [width]: the feature that each column comes from."""
    level: np.ndarray
    """int [width]: for a category, the level that the column indicates, and otherwise -1."""
    knots: np.ndarray
    """float32 [width, knots]: non-decreasing raw values."""
    scores: np.ndarray
    """float32 [width, knots]: what each knot maps to. Beyond the ends, the nearest end."""

    @property
    def width(self) -> int:
        return len(self.source)

    @property
    def varies(self) -> np.ndarray:
        """bool [width]: False for the columns that are always 0."""
        return np.any(self.scores, axis=1)

    def apply(self, values: np.ndarray) -> np.ndarray:
        """[patients, features] to float64 [patients, width]."""
        columns = _columns(values, self.source, self.level)
        for column, knots, scores in zip(columns, self.knots, self.scores, strict=True):
            column[:] = np.where(np.isnan(column), 0, np.interp(column, knots, scores))
        return np.ascontiguousarray(columns.T)


def fit_transform(table: TableView, max_features: int, scaling: Scaling = "standard") -> TableTransform:
    """Learns a transform from the training patients' `table`.

    "standard" gives standard scores, "rank" those of the ranks, and "normal" the ranks' normal scores.
    Ranks are interpolated on a coarse grid.
    """
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # wholly blank columns
        source, level = _select(table, max_features)
        columns = _columns(table.values, source, level)
        knots, scores = _standard(columns) if scaling == "standard" else _rank(columns, scaling)
    knots = np.nan_to_num(knots.astype(np.float32))
    varies = knots[:, :1] < knots[:, -1:]  # a constant may be one patient's own value, so it is not kept
    knots, scores = (np.where(varies, np.nan_to_num(each), 0).astype(np.float32) for each in (knots, scores))
    return TableTransform(source, level, knots, scores)


def _select(table: TableView, most: int) -> tuple[np.ndarray, np.ndarray]:
    counts = np.array([len(table.levels.get(name, ())) for name in table.features])
    numeric = np.flatnonzero(counts == 0)
    if len(numeric) > most:
        blocks = np.array_split(numeric, len(numeric) // 1000 + 1)
        variance = np.concatenate([np.nanvar(_finite(table.values[:, block]), axis=0) for block in blocks])
        numeric = np.sort(numeric[np.argsort(-np.nan_to_num(variance), kind="stable")[:most]])
    # Only the training patients' levels, so that a test patient's cannot change the model's shape.
    seen = {feature: np.unique(table.values[:, feature]) for feature in np.flatnonzero(counts)}
    levels = [(feature, code) for feature, codes in seen.items() for code in codes[np.isfinite(codes)]]
    columns: list[tuple] = [*((feature, -1) for feature in numeric), *levels] or [(0, 0)]
    source, level = np.array(columns, np.int64).T
    return source, level


def _finite(values: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(values), values, np.nan).astype(np.float64)


def _columns(values: np.ndarray, source: np.ndarray, level: np.ndarray) -> np.ndarray:
    """[width, patients], with categories as 0/1 indicators and NaN for every blank."""
    columns = _finite(np.ascontiguousarray(values[:, source].T))
    coded = columns[level >= 0]
    columns[level >= 0] = np.where(np.isnan(coded), np.nan, coded == level[level >= 0, None])
    return columns


def _standard(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean, deviation = np.nanmean(columns, axis=1, keepdims=True), np.nanstd(columns, axis=1, keepdims=True)
    scores = np.broadcast_to([-_REACH, 0, _REACH], (len(columns), 3))
    return mean + deviation * scores, scores


def _rank(columns: np.ndarray, scaling: Scaling) -> tuple[np.ndarray, np.ndarray]:
    ordered, counts = np.sort(columns, axis=1), np.isfinite(columns).sum(axis=1, keepdims=True)
    # Each knot lies between two patients' values, so the ends give away nobody's own.
    position = np.floor(_PROBABILITIES * np.maximum(counts - 2, 0)) + 0.5
    below, above = (
        np.take_along_axis(ordered, edge(position).astype(int), 1) for edge in (np.floor, np.ceil)
    )
    knots = ((below + above) / 2).astype(np.float32).astype(np.float64)
    scores = np.zeros_like(knots)
    for index in np.flatnonzero(knots[:, 0] < knots[:, -1]):
        seen = ordered[index, : counts[index, 0]]
        mid_rank = (np.searchsorted(seen, knots[index]) + np.searchsorted(seen, knots[index], "right")) / 2
        score = special.ndtri((mid_rank + 0.5) / (len(seen) + 1)) if scaling == "normal" else mid_rank
        mapped = np.interp(seen, knots[index], score)
        scores[index] = (score - mapped.mean()) / mapped.std()
    return knots, scores
