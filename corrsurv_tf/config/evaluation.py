"""The `evaluation` section: folds, and what is reported."""

from typing import Any

import pydantic

from corrsurv_tf.config.section import Section


class EvaluationSettings(Section):
    folds: int = pydantic.Field(default=5, ge=2, le=100)
    """How many folds to make where the study gives none."""
    repeats: int = pydantic.Field(default=1, ge=1, le=100)
    """How many times to make them. More repeats give steadier estimates."""
    group: str | None = None
    """A clinical column, such as the hospital, whose levels are never split between training and test."""
    within: tuple[str, ...] | None = None
    """Clinical columns within whose levels the C-index is given. By default, any project, site or subtype."""
    bootstraps: int = pydantic.Field(default=1000, ge=100, le=100_000)
    """Resamples for the intervals of `evaluate`, and of a single train and test split."""
    workers: int | None = pydantic.Field(default=None, ge=1, le=1024)
    """How many folds are fitted at once, on one core each. By default, all that cores and memory allow."""
    report: bool = True
    """Whether to write `report.html` and its figures."""

    @pydantic.field_validator("within", mode="before")
    @classmethod
    def _one_or_many(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given
