"""The times at which predicted survival is scored."""

import dataclasses
import decimal
from collections.abc import Sequence

import numpy as np

from corrsurv_tf.errors import InputError
from corrsurv_tf.metrics.over_time import check_follow_up
from corrsurv_tf.progress import log

STEPS = 40


@dataclasses.dataclass(frozen=True)
class Timeline:
    end: float
    """Where integrals over follow-up stop: later, too few patients remain for steady weights."""
    horizons: tuple[float, ...]

    @property
    def grid(self) -> np.ndarray:
        return np.linspace(0, self.end, STEPS + 1)[1:]

    @property
    def times(self) -> np.ndarray:
        """The columns of predicted survival: the grid, then the horizons."""
        return np.concatenate([self.grid, self.horizons])


def make_timeline(time: np.ndarray, horizons: Sequence[float], limit: float) -> Timeline:
    """Ends where a tenth of the patients remain or just before `limit`, and drops unusable horizons."""
    usable = time[(time > 0) & (time < min(limit, time.max()))]
    end = min(np.quantile(time, 0.9), usable.max()) if len(usable) else 0
    kept = []
    for horizon in horizons:
        try:
            check_follow_up(time, np.array([horizon]))
            kept.append(float(horizon))
        except InputError as error:
            log.warning(f"{error} That horizon is left out.")
    return Timeline(_round_down(end or time.max() / 2 or 1, digits=2), tuple(sorted(set(kept))))


def round_horizons(time: np.ndarray) -> tuple[float, ...]:
    """Up to three round times near the quartiles, increasing, and all before follow-up ends."""
    nearest = {float(f"{each:.1g}") for each in np.quantile(time, [0.25, 0.5, 0.75]) if each > 0}
    latest = _round_down(np.nextafter(time.max(), 0), digits=1)
    return tuple(sorted({min(each, latest) for each in nearest}))


def _round_down(value: float, digits: int) -> float:
    return float(decimal.Context(prec=digits, rounding=decimal.ROUND_DOWN).create_decimal(str(value)))
