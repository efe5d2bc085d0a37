"""How numbers are written, everywhere that people read them."""

import math

from corrsurv_tf.metrics.intervals import Estimate

MISSING = "n/a"


def number(value: float, form: str = ".3f") -> str:
    return MISSING if math.isnan(value) else format(value, form)


def interval(estimate: Estimate, form: str = ".3f") -> str:
    return MISSING if math.isnan(estimate.low) else f"{estimate.low:{form}} to {estimate.high:{form}}"


def with_interval(estimate: Estimate, form: str = ".3f") -> str:
    bounds = "" if math.isnan(estimate.low) else f" (95% interval {interval(estimate, form)})"
    return number(estimate.value, form) + bounds


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else number(p)


def moment(time: float, unit: str | None) -> str:
    """Such as "365 days", or "time 365" where the unit is not known."""
    text = f"{float(f'{time:.4g}'):,g}"
    return f"{text} {unit}" if unit else f"time {text}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
