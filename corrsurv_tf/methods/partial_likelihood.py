"""Cox's partial likelihood in NumPy, with Breslow's rule for ties."""

import numpy as np


class PartialLikelihood:
    """Minus the log partial likelihood of fixed outcomes, summed over events, as a function of the risks.

        loss(risk) = sum over events i of  log(sum of exp(risk[j]) where time[j] >= time[i]) - risk[i]

    Every `risk` is float [patients], in the order of `time`. Sums are taken on the log scale, so they
    stay finite whatever the risks.
    """

    def __init__(self, time: np.ndarray, event: np.ndarray) -> None:
        self._event = event.astype(np.float64)
        event_times, self._ties = np.unique(time[event.astype(bool)], return_counts=True)
        self._log_ties = np.log(self._ties)
        self._latest_first = np.argsort(-time, kind="stable")
        # In that order a risk set is a prefix, which ends at its entry here.
        self._ends = len(time) - np.searchsorted(np.sort(time), event_times) - 1
        self._sets_joined = np.searchsorted(event_times, time, side="right")

    def loss(self, risk: np.ndarray) -> float:
        return self._loss(risk, self._log_totals(risk))

    def loss_and_gradient(self, risk: np.ndarray) -> tuple[float, np.ndarray]:
        """The gradient is each patient's expected events less the observed one."""
        log_totals = self._log_totals(risk)
        return self._loss(risk, log_totals), self._expected(risk, log_totals) - self._event

    def expected(self, risk: np.ndarray) -> np.ndarray:
        """[patients]: each patient's cumulative hazard at their own time."""
        return self._expected(risk, self._log_totals(risk))

    def information(self, risk: np.ndarray, x: np.ndarray) -> np.ndarray:
        """The Hessian in the coefficients of `x` [patients, columns], in time linear in the patients."""
        weight = np.exp(np.maximum(risk - risk.max(), -600))[self._latest_first]
        sums = np.cumsum(weight[:, None] * x[self._latest_first], axis=0)[self._ends]
        means = sums * (np.sqrt(self._ties) / np.cumsum(weight)[self._ends])[:, None]
        weighted = x * np.sqrt(self.expected(risk))[:, None]
        return weighted.T @ weighted - means.T @ means

    def _log_totals(self, risk: np.ndarray) -> np.ndarray:
        return np.logaddexp.accumulate(risk[self._latest_first])[self._ends]

    def _loss(self, risk: np.ndarray, log_totals: np.ndarray) -> float:
        return float(self._ties @ log_totals - self._event @ risk)

    def _expected(self, risk: np.ndarray, log_totals: np.ndarray) -> np.ndarray:
        return np.exp(risk + self._over_sets_joined(self._log_ties - log_totals))

    def _over_sets_joined(self, log_terms: np.ndarray) -> np.ndarray:
        """[patients]: the log of the sum of one term per risk set, over the sets that hold the patient."""
        return np.concatenate([[-np.inf], np.logaddexp.accumulate(log_terms)])[self._sets_joined]
