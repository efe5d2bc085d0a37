"""A folds file: `patient_id`, and one column per repeat with fold numbers or `train` and `test`."""

import re
from pathlib import Path

import pandas as pd

from corrsurv_tf.cohort.cells import is_blank, value_key
from corrsurv_tf.cohort.files import read_table
from corrsurv_tf.cohort.identifiers import Matching, patient_rows
from corrsurv_tf.cohort.sources import ID_COLUMNS
from corrsurv_tf.errors import InputError, examples

_SIDES = {"train": "train", "training": "train", "test": "test", "testing": "test"}


def read_folds(path: Path) -> pd.DataFrame:
    """Indexed by patient, with "1", "2", ... or "train" and "test" in every cell."""
    table = read_table(path)
    owner = table.find(*ID_COLUMNS) or 0
    table = patient_rows(table, owner)
    others = {owner, *table.find_all(*ID_COLUMNS)}
    repeats: dict[str, list[str]] = {}
    for position, name in enumerate(table.names):
        cells = table.column(position)
        if position in others or re.fullmatch(r"|Unnamed: \d+", name) or all(map(is_blank, cells)):
            continue
        if name in repeats:
            raise InputError(f'{path}: two columns are named "{name}". Rename one.')
        repeats[name] = _repeat(path, name, cells, table.lines)
    if not repeats:
        raise InputError(f"{path}: needs patient_id, and a column of fold numbers or of train and test.")
    folds = pd.DataFrame(repeats).groupby(Matching().patients(table.column(owner)))
    split = (folds.nunique() > 1).any(axis=1)
    if split.any():
        raise InputError(
            f"{path}: puts {examples(split.index[split])} in two folds. Give each patient one row."
        )
    return folds.first().rename_axis("patient_id")


def _repeat(path: Path, name: str, cells: list[str], lines: list[int]) -> list[str]:
    keys = {cell: re.sub(r"^fold[ _]?0*(?=\d)", "", value_key(cell)) for cell in set(cells)}
    folds = [_SIDES.get(keys[cell], keys[cell]) for cell in cells]
    numbered = sum(map(str.isdecimal, folds)) > len(folds) / 2
    for fold, cell, line in zip(folds, cells, lines, strict=True):
        if not (fold.isdecimal() if numbered else fold in _SIDES):
            raise InputError(
                f'{path}, line {line}, column "{name}": "{cell}" is not {"a fold number" if numbered else "train or test"}.\n'
                "Each column holds whole numbers, or train and test, for every patient. Remove any other column."
            )
    if len(set(folds)) < 2:
        raise InputError(
            f'{path}, column "{name}": everyone is in "{cells[0]}". A repeat needs two folds or more.'
        )
    return folds
