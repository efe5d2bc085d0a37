"""What a fitted model expects as input. It is stored beside the model, and holds nothing of any patient."""

from typing import Literal

import pydantic

from corrsurv_tf.config.tiling import TilingSettings
from corrsurv_tf.outputs import FORMAT_VERSION


class ViewContract(pydantic.BaseModel, frozen=True):
    kind: Literal["table", "patches", "embeddings"]
    features: tuple[str, ...] = ()
    levels: dict[str, tuple[str, ...]] = {}
    stages: tuple[str, ...] = ()
    centre: tuple[float | None, ...] = ()
    spread: tuple[float | None, ...] = ()
    """With `centre`, where each feature's training values lay, to notice patients far outside them."""
    size: int | None = None
    mpp: float | None = None
    tiling: TilingSettings | None = None
    encoder: str | None = None
    licence: str | None = None
    width: int | None = None


class BaselineContract(pydantic.BaseModel, frozen=True):
    """The fields of `corrsurv_tf.baseline.Baseline`."""

    times: tuple[float, ...]
    cumulative_hazard: tuple[float, ...]
    quantiles: tuple[float, ...]


class Contract(pydantic.BaseModel, frozen=True):
    format_version: int = FORMAT_VERSION
    method: str
    views: dict[str, ViewContract]
    """In the order of the columns of the output `views_used`."""
    horizons: tuple[float, ...]
    groups: tuple[str, ...]
    """The names of the risk groups, which the output `group` indexes."""
    baseline: BaselineContract
    endpoint: str | None = None
    unit: str | None = None
    simulated: bool = False
