"""Any user's table file as a Table."""

from pathlib import Path

import pandas as pd


def read_frame(path: Path) -> pd.DataFrame:
    """Any user's table as text, with "" for an empty cell."""
    return pd.read_csv(path, dtype=str, keep_default_na=False)
