"""A folds file: `patient_id`, and one column per repeat with fold numbers or `train` and `test`."""

import re
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from corrsurv_tf.cohort.cells import value_key
from corrsurv_tf.cohort.files import read_table
from corrsurv_tf.cohort.identifiers import likely_id_columns, matching, patient_rows
from corrsurv_tf.cohort.sources import ID_COLUMNS
from corrsurv_tf.errors import InputError, examples

_SIDES = {"train": "train", "training": "train", "test": "test", "testing": "test"}


def read_folds(path: Path, known: Collection[str] = ()) -> pd.DataFrame:
    """Indexed by patient, with "1", "2", ... or "train" and "test" in every cell."""
    table = read_table(path)
    owner = [*table.find_all(*ID_COLUMNS), *likely_id_columns(table), 0][0]
    table = patient_rows(table, owner)
    others = {owner, *table.find_all(*ID_COLUMNS, "time", "event"), *([0] if table.is_numbered else [])}
    repeats: dict[str, list[str]] = {}
    for position, name in enumerate(table.names):
        cells = table.column(position)
        if position in others or re.fullmatch(r"|Unnamed: \d+", name):
            continue
        folds = _folds(cells)
        if not any(fold.isdecimal() or fold in _SIDES for fold in folds):  # remarks, or nothing
            continue
        if name in repeats:
            raise InputError(f'{path}: two columns are named "{name}". Rename one.')
        repeats[name] = _checked(path, name, folds, table.lines)
    if not repeats:
        raise InputError(f"{path}: needs patient_id, and a column of fold numbers or of train and test.")
    patients = pd.DataFrame(repeats).groupby(matching(known=known).patients(table.column(owner)))
    split = (patients.nunique() > 1).any(axis=1)
    if split.any():
        raise InputError(
            f"{path}: puts {examples(split.index[split])} in two folds. Give each patient one row."
        )
    return patients.first().rename_axis("patient_id")


def _folds(cells: list[str]) -> list[str]:
    keys = {cell: re.sub(r"^fold[ _]?0*(?=\d)", "", value_key(cell)) for cell in set(cells)}
    return [_SIDES.get(keys[cell], keys[cell]) for cell in cells]


def _checked(path: Path, name: str, folds: list[str], lines: list[int]) -> list[str]:
    numbered = sum(map(str.isdecimal, folds)) > len(folds) / 2
    for fold, line in zip(folds, lines, strict=True):
        if not (fold.isdecimal() if numbered else fold in _SIDES):
            due = "a fold number" if numbered else "train or test"
            raise InputError(
                f'{path}, line {line}, column "{name}": "{fold}" is not {due}.\n'
                "Give every patient a whole number, or train or test, in each column."
            )
    if len(set(folds)) < 2:
        raise InputError(f'{path}, column "{name}": everyone is in "{folds[0]}". Give two folds or more.')
    return folds
