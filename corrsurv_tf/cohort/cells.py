"""What a typed cell means: a blank, a number or a word."""

import dataclasses
import functools
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corrsurv_tf.errors import InputError

_BLANKS = (
    *("", "NA", "N/A", "n.a.", "<NA>", "NaN", "NaT", "null", "-", "--", "'--", "\u2013", "\u2014", ".", "?"),
    *("#N/A", "#NV", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NULL!", "#NAME?"),
    *("unknown", "missing", "not available", "not applicable", "not reported", "not allowed to collect"),
    *("[Not Available]", "[Not Applicable]", "[Not Evaluated]", "[Unknown]", "[Discrepancy]"),
    *("[Completed]", "[Pending]", "[Not Reported]"),
)
_BLANK = frozenset(map(str.lower, _BLANKS))
_WORDS = {"true": 1.0, "false": 0.0, "none": np.nan}  # where a number is due, "None" is Python's blank
_GROUPED = {
    decimal: re.compile(rf"[+-]?[1-9]\d{{0,2}}(?:[{group}\s'\u2019]\d{{3}})+(?:[{decimal}]\d*)?")
    for decimal, group in (".,", ",.")
}
_PLAIN = re.compile(r"[+-]?(?:(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?|inf|infinity)", re.IGNORECASE)
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


@functools.lru_cache(maxsize=2**17)
def key(name: str) -> str:
    """A name without its letter case and punctuation, so that `OS.time` and `os_time` are one."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", name).casefold()).strip("_")


def value_key(cell: str) -> str:
    """A value without its letter case and padding. Signs count, as in ER+, and 1.0 is 1."""
    text = " ".join(unicodedata.normalize("NFKC", cell).casefold().split())
    return f"{float(text.replace(',', '.')):.15g}" if _PLAIN.fullmatch(text) else text.rstrip(".")


def is_blank(cell: str) -> bool:
    return cell.strip().lower() in _BLANK


def is_number(cell: str) -> bool:
    return bool(_PLAIN.fullmatch(cell) or any(form.fullmatch(cell) for form in _GROUPED.values()))


def decimal_mark(sample: Iterable[str]) -> str | None:
    """The mark that most of the telling cells use, or None where none tells."""
    votes = {".": 0, ",": 0}
    for cell in sample:
        last = max(cell.rfind("."), cell.rfind(","))
        if last >= 0 and is_number(cell) and not _AMBIGUOUS.fullmatch(cell):
            mark = cell[last]
            votes[mark if cell.count(mark) == 1 else ".,".replace(mark, "")] += 1
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def number(cell: str, decimal: str = ".") -> float | None:
    """The cell's value: NaN for a blank, and None for a word. `decimal` settles cells such as 1,234."""
    if is_blank(cell):
        return math.nan
    text = unicodedata.normalize("NFKC", cell).replace("\u2212", "-").strip().removesuffix("%").strip()
    if _AMBIGUOUS.fullmatch(text):
        return _ungrouped(text, decimal)
    if _PLAIN.fullmatch(text):
        return float(text.replace(",", "."))
    grouped = (_ungrouped(text, mark) for mark, form in _GROUPED.items() if form.fullmatch(text))
    return next(grouped, _WORDS.get(text.lower()))


@dataclasses.dataclass(frozen=True)
class Notation:
    """How one file writes numbers and blanks."""

    path: Path
    decimal: str | None = "."
    """None where it is not known."""
    blanks: tuple[str, ...] = ()

    def is_blank(self, cell: str) -> bool:
        return is_blank(cell) or bool(self.blanks and value_key(cell) in map(value_key, self.blanks))

    def number(self, cell: str) -> float | None:
        if self.is_blank(cell):
            return math.nan
        if self.decimal is None and _AMBIGUOUS.fullmatch(cell.strip()):
            raise InputError(
                f'{self.path}: cannot tell whether the mark in "{cell}" is a decimal or groups thousands.\n'
                'Give the decimal mark beside the path in the study file: decimal: "." or decimal: ","'
            )
        return number(cell, self.decimal or ".")

    def numbers(self, cells: pa.Array | Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """`number` for many cells: float64 values, and a mask of the words, whose value is NaN."""
        text = cells if isinstance(cells, pa.Array) else pa.array(cells, pa.string())
        values = self._plain_numbers(text)
        words, rest = np.zeros(len(text), bool), np.flatnonzero(np.isnan(values))
        if len(rest):
            coded = text.take(rest).dictionary_encode()
            distinct = [self.number(cell) for cell in coded.dictionary.to_pylist()]
            index = coded.indices.to_numpy()
            values = values.copy()
            values[rest] = np.array(distinct, float)[index]
            words[rest] = np.array([value is None for value in distinct])[index]
        return values, words

    def _plain_numbers(self, text: pa.Array) -> np.ndarray:
        """Arrow's parser, which is far quicker than `number`. It leaves NaN where `number` must decide."""
        if self.decimal == ",":
            text = pc.replace_substring(pc.replace_substring(text, ".", "!"), ",", ".")
        for tidy in (lambda same: same, pc.ascii_trim_whitespace) if self.decimal and len(text) else ():
            try:
                values = _ending_in_digits(tidy(text)).cast(pa.float64()).to_numpy(zero_copy_only=False)
            except pa.ArrowInvalid:
                continue
            codes = [float(value_key(blank)) for blank in self.blanks if _PLAIN.fullmatch(blank)]
            return np.where(np.isin(values, codes), np.nan, values) if codes else values
        return np.full(len(text), np.nan)


def _ending_in_digits(text: pa.Array) -> pa.Array:
    """With null for every other cell, in the text's own memory. `text` must not be a slice."""
    _, offsets, content = text.buffers()
    ends = np.frombuffer(offsets, np.int32, len(text) + 1)
    kept = ends[1:] > ends[:-1]
    if kept.any():
        last = np.frombuffer(content, np.uint8).take(ends[1:] - 1)
        kept &= (last >= ord("0")) & (last <= ord("9"))
    if kept.all():
        return text
    return pa.StringArray.from_buffers(
        len(text), offsets, content, pa.py_buffer(np.packbits(kept, bitorder="little"))
    )


def _ungrouped(cell: str, decimal: str) -> float:
    return float(re.sub(rf"[^\d{decimal}-]", "", cell).replace(",", "."))
