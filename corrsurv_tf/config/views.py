"""One entry of `views`: a table, patches, slides or patch embeddings."""

from pathlib import Path
from typing import Literal, Self

import pydantic

from corrsurv_tf.config.section import StudyPath, TablePath, beside_the_study_file
from corrsurv_tf.config.tables import TableSettings
from corrsurv_tf.config.tiling import TilingSettings

COVARIATES = "covariates"


class ViewSettings(TableSettings):
    shorthand = "table"

    table: TablePath | None = None
    """A table of features, or a folder of GDC RNA files. Beside images, the classical methods see it."""
    columns: tuple[str, ...] | None = None
    """The table's features to keep. By default, all."""
    drop: tuple[str, ...] = ()
    """The table's features to leave out."""
    patients: Literal["rows", "columns"] | None = None
    """Which way round the table is. By default, its identifiers show it."""
    patches: StudyPath | None = None
    """A `patches.csv` with the columns `patient_id` and `path`."""
    slides: StudyPath | None = None
    """A folder of slides, which are tiled once and cached."""
    annotations: StudyPath | None = None
    """A folder of annotations of those slides."""
    tiling: TilingSettings = TilingSettings()
    """How the slides become patches."""
    encoder: str | None = None
    """What turns patches into numbers: `cnn` (the paper's), or a frozen `hf://owner/model` or folder."""
    embeddings: StudyPath | None = None
    """A folder of per-slide HDF5 feature files from TRIDENT, CLAM or STAMP."""

    @pydantic.field_validator("encoder")
    @classmethod
    def _name_or_folder(cls, encoder: str, info: pydantic.ValidationInfo) -> str:
        if encoder.lower() == "cnn":
            return "cnn"
        return encoder if encoder.startswith("hf://") else str(beside_the_study_file(Path(encoder), info))

    @pydantic.model_validator(mode="after")
    def _one_source(self) -> Self:
        images = [source for source in (self.patches, self.slides, self.embeddings) if source]
        if len(images) > 1 or not (images or self.table):
            raise ValueError("give one of table, patches, slides or embeddings.")
        return self
