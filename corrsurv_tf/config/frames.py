"""A DataFrame where a study expects a table's file."""

from pathlib import Path
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    import pandas as pd


class FramePath(type(Path())):  # type: ignore[misc]
    """Names a table in messages and in `config.yaml`, as a file's path does. The table stays in memory."""

    frame: "pd.DataFrame"

    @classmethod
    def of(cls, frame: "pd.DataFrame", name: str) -> Self:
        path = cls("<DataFrame>", name)  # in no real folder, so that no file is taken to lie beside it
        path.frame = frame.copy()
        return path
