"""95% intervals and tests, for scores from overlapping folds and from resampled patients."""

import dataclasses

import numpy as np
from scipy import special


@dataclasses.dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval. Whatever cannot be estimated is NaN."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan
    p: float = np.nan
    """Two-sided, against a true value of 0."""

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}

    def share(self) -> "Estimate":
        """For a quantity that lies between 0 and 1."""
        return Estimate(self.value, float(np.clip(self.low, 0, 1)), float(np.clip(self.high, 0, 1)))


def over_folds(scores: np.ndarray, test_to_train: float) -> Estimate:
    """The mean of the folds' defined scores, with Nadeau and Bengio's (2003) corrected t interval.

    Folds share training patients, so the variance of the mean is s² (1 / folds + `test_to_train`),
    where `test_to_train` is the ratio of a fold's test patients to its training patients.
    """
    scores = scores[~np.isnan(scores)]
    if len(scores) < 2:
        return Estimate(*map(float, scores))
    mean, freedom = float(scores.mean()), len(scores) - 1
    error = float(np.sqrt(scores.var(ddof=1) * (1 / len(scores) + test_to_train)))
    reach = float(special.stdtrit(freedom, 0.975)) * error
    p = 2 * special.stdtr(freedom, -abs(mean) / error) if error else mean == 0
    return Estimate(mean, mean - reach, mean + reach, float(p))


def over_resamples(value: float, resampled: np.ndarray) -> Estimate:
    """`value` with the percentile interval of its bootstrap replicates."""
    resampled = resampled[np.isfinite(resampled)]
    if np.isnan(value) or len(resampled) < 2:
        return Estimate(float(value))
    low, high = np.quantile(resampled, [0.025, 0.975])
    tail = (min((resampled <= 0).sum(), (resampled >= 0).sum()) + 1) / (len(resampled) + 1)
    return Estimate(float(value), float(low), float(high), float(min(2 * tail, 1)))


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's adjustment for multiple tests. A NaN is no test, and stays NaN."""
    adjusted = np.full(len(p_values), np.nan)
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
