"""The `model` and `training` sections."""

import pydantic

from corrsurv_tf.config.section import Section


class ModelSettings(Section):
    max_features: pydantic.PositiveInt = 2000
    """A wider table is cut to this many features, the most variable among the training patients."""


class TrainingSettings(Section):
    epochs: pydantic.PositiveInt | None = None
    """The most epochs in any stage."""
