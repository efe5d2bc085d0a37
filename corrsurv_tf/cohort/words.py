"""Columns of words as numbers: a tumour stage is ordered, and any other word is a level's code."""

import collections
import re
from collections.abc import Sequence

import numpy as np

from corrsurv_tf.cohort.cells import key, value_key
from corrsurv_tf.cohort.notation import Notation
from corrsurv_tf.errors import InputError

MOST_LEVELS = 200
_STAGE = re.compile(
    r"(?P<said>(?:(?:ajcc|figo|uicc|clinical|pathologic(?:al)?)[ _]?)?(?:stage|stadium)[ _:]*|[cp](?=i))?"
    r"(?:(?P<roman>iv|iii|ii|i)|(?P<digit>[0-4]))[ _-]?(?P<part>[abcse][1-3]?|is)?"
)
_STAGE_NAME = re.compile("stag(e|ing)|stadi|stade|figo|uicc")
_ROMAN = {"i": 1.0, "ii": 2.0, "iii": 3.0, "iv": 4.0}


def stage_of(cell: str) -> float:
    """1 to 4 for `Stage IIIA`, `IIIa` or `3`, 0 for stage 0, and NaN for anything else."""
    found = _STAGE.fullmatch(value_key(cell))
    return (_ROMAN[found["roman"]] if found["roman"] else float(found["digit"])) if found else np.nan


def is_stage(name: str, cells: Sequence[str], notation: Notation) -> bool:
    """Whether a column is a tumour stage, by its name or by values that only a stage has."""
    counts = collections.Counter(cell for cell in cells if not notation.is_blank(cell))
    stages = {cell: found for cell in counts if (found := _STAGE.fullmatch(value_key(cell)))}
    if sum(counts[cell] for cell in stages) <= counts.total() / 2:
        return False
    if any(notation.number(cell) is not None for cell in counts if cell not in stages):
        return False  # numbers on some other scale
    telling = any(found["said"] or (found["roman"] and found["part"]) for found in stages.values())
    return telling or named_as_stage(name)


def levels_of(name: str, cells: Sequence[str], notation: Notation) -> tuple[str, ...]:
    """The distinct values, each in its commonest spelling."""
    counts = collections.Counter(cells)
    spellings: dict[str, str] = {}
    for cell in sorted(counts, key=lambda cell: (-counts[cell], cell)):
        if not notation.is_blank(cell) or (cell == "-" and "+" in counts):
            spellings.setdefault(value_key(cell), cell)
    if len(spellings) > MOST_LEVELS:
        raise InputError(
            f'{notation.path}, column "{name}": has {len(spellings)} different values, and a category may '
            f"have {MOST_LEVELS}. Group them, or leave the column out."
        )
    return tuple(spellings[level] for level in sorted(spellings))


def coded(
    cells: Sequence[str], levels: Sequence[str] | None, notation: Notation
) -> tuple[np.ndarray, list[str]]:
    """Each cell's index among `levels`, or its stage if that is None; and the words that have neither."""
    index = {value_key(level): float(position) for position, level in enumerate(levels or ())}
    codes = {c: stage_of(c) if levels is None else index.get(value_key(c), np.nan) for c in set(cells)}
    unknown = sorted(cell for cell, code in codes.items() if np.isnan(code) and not notation.is_blank(cell))
    return np.array([codes[cell] for cell in cells], np.float32), unknown


def named_as_stage(name: str) -> bool:
    return bool(_STAGE_NAME.search(key(name)))
