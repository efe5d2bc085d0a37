"""A `patches.csv` as a view."""

from pathlib import Path

import pandas as pd

from corrsurv_tf.cohort.files import read_frame
from corrsurv_tf.cohort.identifiers import Matching


def read_patch_table(path: Path) -> pd.DataFrame:
    """One row per patch: `patient_id`, `path` (an absolute Path), and the file's other columns as text."""
    table = read_frame(path)
    table["patient_id"] = Matching().patients(list(table["patient_id"]))
    table["path"] = [path.resolve().parent / name for name in table["path"]]
    return table
