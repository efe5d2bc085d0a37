"""The `model` and `training` sections."""

from typing import Literal

import pydantic

from corrsurv_tf.config.section import Section


class ModelSettings(Section):
    max_features: pydantic.PositiveInt = 2000
    """A wider table is cut to this many features, the most variable among the training patients."""
    correlate: bool = True
    """Whether `corrsurv` has its correlation stage."""
    pooling: Literal["mean", "attention"] | None = None
    """How a network pools a patient's patches. By default attention in `corrsurv`, and otherwise the mean."""
    normalise_stain: bool = False
    """Apply Reinhard stain normalisation before the paper's CNN."""
    ties: Literal["breslow", "efron"] = "breslow"
    """How the networks' Cox loss treats events at the same time."""


class TrainingSettings(Section):
    epochs: pydantic.PositiveInt | None = None
    """The most epochs in any stage. By default 300 where the batch is everyone, and otherwise 40."""
    patience: pydantic.PositiveInt = 8
    """A stage stops after this many validations without a gain: one per epoch, or per five steps."""
    batch: pydantic.conint(ge=2) | Literal["all"] | None = None  # type: ignore[valid-type]
    """The patients in a step, and so in its risk sets. By default all on tables, and 32 on patches."""
    chunk: pydantic.PositiveInt | None = None
    """The most patches in a device's memory at once. It changes no result. By default it suits their size."""
    patches: pydantic.PositiveInt | None = None
    """The patches drawn for a patient in a step. By default 4, or 64 embeddings. Scoring uses all."""
    learning_rate: pydantic.PositiveFloat | None = None
    """Adam's step size. By default the method's own."""
    jitter_stain: bool = False
    """Vary the stains of the patches that the paper's CNN trains on."""
    replicas: int | None = pydantic.Field(default=None, ge=1, le=64)
    """The devices that share a step. By default every GPU. Without GPUs, the CPU is split into this many."""
    precision: Literal["float32", "bfloat16"] = "float32"
    """The CNN's arithmetic while it trains. Weights, losses and scoring never drop below float32."""
