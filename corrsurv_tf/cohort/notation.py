"""How one file writes numbers and blanks, and many of its cells as numbers at once."""

import dataclasses
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corrsurv_tf.cohort.cells import AMBIGUOUS, is_blank, is_number, number, value_key
from corrsurv_tf.errors import InputError


@dataclasses.dataclass(frozen=True)
class Notation:
    path: Path
    decimal: str | None = "."
    """None where it is not known."""
    blanks: tuple[str, ...] = ()

    def is_blank(self, cell: str) -> bool:
        return is_blank(cell) or bool(self.blanks and value_key(cell) in map(value_key, self.blanks))

    def number(self, cell: str) -> float | None:
        if self.is_blank(cell):
            return math.nan
        if self.decimal is None and AMBIGUOUS.fullmatch(cell.strip()):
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
            codes = np.array([number(blank) for blank in self.blanks if is_number(blank)], float)
            return np.where(np.isin(values, codes), np.nan, values) if len(codes) else values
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
