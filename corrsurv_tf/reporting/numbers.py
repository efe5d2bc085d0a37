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


def p_statement(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {number(p)}"


def moment(time: float, unit: str | None) -> str:
    """Such as "365 days", or "time 365" where the unit is not known."""
    return f"{rounded(time, 4)} {unit}" if unit else f"time {rounded(time, 4)}"


def rounded(value: float, digits: int) -> str:
    return f"{float(f'{value:.{digits}g}'):,.12g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
