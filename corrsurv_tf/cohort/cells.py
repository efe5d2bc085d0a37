"""What a typed cell means: a blank, a number or a word."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_BLANKS = (
    *("", "NA", "N/A", "n.a.", "<NA>", "NaN", "NaT", "null", "-", "--", "'--", "\u2013", "\u2014", ".", "?"),
    *("#N/A", "#NV", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NULL!"),
    *("unknown", "missing", "not available", "not applicable", "not reported", "not allowed to collect"),
    *("[Not Available]", "[Not Applicable]", "[Not Evaluated]", "[Unknown]", "[Discrepancy]"),
    *("[Completed]", "[Pending]", "[Not Reported]"),
)
BLANKS = frozenset(case(word) for word in _BLANKS for case in (str, str.lower, str.upper, str.title))
_TRUTHS = {"true": 1.0, "false": 0.0, "none": np.nan}  # where a number is due, "None" is Python's blank
_GROUPED = {
    decimal: re.compile(rf"[+-]?[1-9]\d{{0,2}}(?:[{group}\s'\u2019]\d{{3}})+(?:[{decimal}]\d*)?")
    for decimal, group in (".,", ",.")
}
_PLAIN = re.compile(r"[+-]?(?:(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?|inf|infinity)", re.IGNORECASE)
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


class AmbiguousNumberError(ValueError):
    """A cell such as 1,234 in a table whose decimal mark is not known."""


def key(name: str) -> str:
    """A name without its letter case and punctuation, so that `OS.time` and `os_time` are one."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def is_blank(cell: str) -> bool:
    return cell.strip().lower() in BLANKS


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most of the telling cells use, or None where none tells."""
    marks = [
        cell[max(cell.rfind("."), cell.rfind(","))] if cell.count(".") < 2 and cell.count(",") < 2 else
        "," if cell.count(".") > 1 else "."
        for cell in cells
        if ("." in cell or "," in cell) and not _AMBIGUOUS.fullmatch(cell) and number(cell) is not None
    ]  # fmt: skip
    return max(".,", key=marks.count) if marks else None


def number(cell: str, decimal: str | None = ".") -> float | None:
    """The cell's value: NaN for a blank, and None for a word. `decimal` settles cells such as 1,234."""
    cell = cell.strip().replace("\u2212", "-")
    if is_blank(cell):
        return np.nan
    if _AMBIGUOUS.fullmatch(cell):
        if decimal is None:
            raise AmbiguousNumberError(cell)
        return _ungrouped(cell, decimal)
    if _PLAIN.fullmatch(cell):
        return float(cell.replace(",", "."))
    for mark, grouped in _GROUPED.items():
        if grouped.fullmatch(cell):
            return _ungrouped(cell, mark)
    if cell.endswith("%") and (percent := number(cell.rstrip("%"), decimal)) is not None:
        return percent
    return _TRUTHS.get(cell.lower())


def numbers(cells: pa.Array, decimal: str | None) -> tuple[np.ndarray, np.ndarray]:
    """`number` for many cells: float64 values, and a mask of the words, whose value is NaN."""
    values = _plain_numbers(cells, decimal) if decimal else None
    if values is not None:
        return values, np.zeros(len(cells), bool)
    coded = cells.dictionary_encode()
    distinct = [number(cell, decimal) for cell in coded.dictionary.to_pylist()]
    index = coded.indices.to_numpy()
    return np.array(distinct, float)[index], np.array([value is None for value in distinct], bool)[index]


def _plain_numbers(cells: pa.Array, decimal: str) -> np.ndarray | None:
    """Arrow's parser, which is fifty times quicker than `number`, but gives up on any unusual cell."""
    if decimal == ",":
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "!"), ",", ".")
    for tidy in (lambda text: text, _without_blanks):
        try:
            return tidy(cells).cast(pa.float64()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            continue
    return None


def _without_blanks(cells: pa.Array) -> pa.Array:
    cells = pc.ascii_trim_whitespace(cells)
    return pc.if_else(pc.is_in(cells, pa.array(list(BLANKS), cells.type)), None, cells)


def _ungrouped(cell: str, decimal: str) -> float:
    return float(re.sub(rf"[^\d{decimal}-]", "", cell).replace(",", "."))
