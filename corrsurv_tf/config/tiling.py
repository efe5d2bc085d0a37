"""The `tiling` section of a view: how slides become patches."""

import pydantic

from corrsurv_tf.config.section import Section


class TilingSettings(Section):
    size: int = pydantic.Field(1024, ge=32, le=4096)
    """A patch's side in pixels."""
    mpp: pydantic.PositiveFloat = 0.5
    """The patches' resolution in microns per pixel."""
    per_slide: pydantic.PositiveInt = 20
    """The most patches to draw from one slide."""
    labels: tuple[str, ...] = ()
    """The annotation labels to draw patches from."""
    slide_mpp: pydantic.PositiveFloat | None = None
    """The resolution of slides that state none."""
    seed: int = pydantic.Field(0, ge=0)
    """The same seed gives the same patches."""
