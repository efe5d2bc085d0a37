"""The `evaluation` section: folds, and what is reported."""

import pydantic

from corrsurv_tf.config.section import Section


class EvaluationSettings(Section):
    folds: int = pydantic.Field(5, ge=2)
    """How many folds to make where the study gives none."""
