"""A DataFrame as rows of text, so that it is read exactly as a file is."""

from collections.abc import Collection

import pandas as pd
import pyarrow as pa

from corrsurv_tf.cohort.cells import key
from corrsurv_tf.cohort.rows import BETWEEN, Row, filled, joined
from corrsurv_tf.config.frames import FramePath
from corrsurv_tf.errors import InputError


def frame_rows(path: FramePath, identifiers: Collection[str]) -> list[Row]:
    """The header, then the rows, with the index first. `identifiers` are the names of columns of patients."""
    frame = path.frame
    if frame.empty:
        raise InputError(f"{path}: is empty. Check how it was selected.")
    levels = map(frame.index.get_level_values, range(frame.index.nlevels))
    index = [level for level in levels if level.name not in frame.columns and not _only_counts(level)]
    if frame.index.nlevels == 1 and _only_counts(frame.index) and not _names_rows(frame, identifiers):
        raise InputError(
            f"{path}: has no identifiers, and patients are never matched by row order.\n"
            'Add a column "patient_id", or if the index holds them: frame.rename_axis("patient_id")'
        )
    columns = [*index, *(column for _, column in frame.items())]
    header = BETWEEN.join("" if column.name is None else str(column.name) for column in columns)
    return filled(enumerate([header, *joined(map(_typed, columns))], start=1))


def _only_counts(index: pd.Index) -> bool:
    """Unnamed whole numbers are what pandas gives rows by itself, and they survive sorting and selecting."""
    return index.name is None and index.dtype.kind in "iu"


def _names_rows(frame: pd.DataFrame, identifiers: Collection[str]) -> bool:
    return any(
        key(str(name)) in identifiers or (column.dtype.kind == "O" and column.nunique() > len(frame) / 2)
        for name, column in frame.items()
    )


def _typed(column: pd.Index | pd.Series) -> pa.Array:
    return pa.array(column if column.dtype.kind in "fiu" else column.astype("string"), from_pandas=True)
