"""The `tiling` section of a view: how slides become patches. It goes into exports, so it has no path."""

from typing import Any

import pydantic

from corrsurv_tf.config.section import Section


class TilingSettings(Section):
    size: int = pydantic.Field(default=1024, ge=32, le=4096)
    """A patch's side in pixels."""
    mpp: float = pydantic.Field(default=0.5, ge=0.01, le=100)
    """The patches' resolution in microns per pixel."""
    per_slide: pydantic.PositiveInt = 20
    """The most patches to draw from one slide."""
    labels: tuple[str, ...] = ()
    """The annotation labels to draw patches from."""
    exclude: tuple[str, ...] = ()
    """The annotation labels to keep patches out of, such as necrosis drawn inside the tumour."""
    filters: bool = True
    """Reject background, blur and pen marks."""
    slide_mpp: float | None = pydantic.Field(default=None, ge=0.01, le=100)
    """The resolution of slides that state none."""
    seed: int = pydantic.Field(default=0, ge=0)
    """The same seed gives the same patches."""

    def drawing(self) -> dict[str, Any]:
        """The settings that say how patches are drawn, without what is a fact about particular slides."""
        return self.model_dump(exclude={"slide_mpp"})
