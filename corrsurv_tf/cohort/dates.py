"""Dates as people type them. The order of day and month is shown by the dates or stated, never guessed."""

import datetime
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from corrsurv_tf.errors import InputError

_CLOCK = r"(?:[T\s]+\d{1,2}:\d\d.*)?"
_THREE_NUMBERS = re.compile(rf"(\d{{1,4}})[-/.\s]+(\d{{1,2}})[-/.\s]+(\d{{1,4}})\.?{_CLOCK}")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)")
_SERIAL = re.compile(r"(\d{5})(?:[.,]\d+)?")
_SERIAL_ZERO = datetime.date(1899, 12, 30).toordinal()  # where spreadsheets count days from
_YEARS = range(1901, 2200)  # databases write 1900-01-01 or 9999-12-31 for no date


def day_numbers(path: Path, columns: Mapping[str, Sequence[str]], order: str | None) -> list[np.ndarray]:
    """Each column as a count of days, with NaN for "". The columns share one order of day and month."""
    where = {cell: name for name, column in columns.items() for cell in column if cell}
    short_dashed = any(re.match(r"\d\d-\d\d-\d\d\b", cell) for cell in where)
    orders = [order] if order else ["dmy", "mdy", "ymd"] if short_dashed else ["dmy", "mdy"]
    readings = [{cell: _day(cell, tried) for cell in where} for tried in orders]
    whole = [reading for reading in readings if all(reading.values())]
    if not whole:
        nearest = max(readings, key=lambda reading: sum(map(bool, reading.values())))
        cell = next(cell for cell, day in nearest.items() if not day)
        raise InputError(
            f'{path}, column "{where[cell]}": "{cell}" is not a whole date in the order of the others.\n'
            f'Write it as year-month-day, or count it as blank: clinical: {{blanks: ["{cell}"]}}'
        )
    doubtful = next((cell for cell in where if len({reading[cell] for reading in whole}) > 1), None)
    if doubtful:
        raise InputError(
            f'{path}, column "{where[doubtful]}": cannot tell the day from the month in "{doubtful}".\n'
            "Say which comes first in the study file: clinical: {date_order: dmy}, or mdy, or ymd"
        )
    return [np.array([whole[0].get(cell) for cell in column], float) for column in columns.values()]


def _day(cell: str, order: str) -> int | None:
    if serial := _SERIAL.fullmatch(cell):
        return _SERIAL_ZERO + int(serial[1])
    try:
        if found := _THREE_NUMBERS.fullmatch(cell) or _COMPACT.fullmatch(cell):
            parts = dict(zip("ymd" if len(found[1]) == 4 else order, found.groups(), strict=True))
            year = datetime.datetime.strptime(parts["y"], "%Y" if len(parts["y"]) > 2 else "%y").year
            return (
                datetime.date(year, int(parts["m"]), int(parts["d"])).toordinal() if year in _YEARS else None
            )
        if re.search("[A-Za-z]{3}", cell) and len(re.findall(r"\d+", cell)) > 1:  # the month is a word
            return pd.to_datetime(cell, format="mixed", dayfirst=True).toordinal()
    except (ValueError, OverflowError):
        pass
    return None
