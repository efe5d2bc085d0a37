"""A user's table: its header, found among titles and comments, and its cells as text or as numbers."""

import dataclasses
import functools
import itertools
import re
from collections.abc import Sequence
from concurrent import futures
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from corrsurv_tf.cohort import cells
from corrsurv_tf.cohort.frames import frame_rows
from corrsurv_tf.cohort.notation import Notation
from corrsurv_tf.cohort.rows import BETWEEN, read_rows
from corrsurv_tf.cohort.sources import GDC_ENTITIES, ID_COLUMNS
from corrsurv_tf.config.frames import FramePath
from corrsurv_tf.config.tables import TableSettings
from corrsurv_tf.errors import InputError, suggestion
from corrsurv_tf.outputs import as_typed
from corrsurv_tf.progress import progress

_BLOCK = 2**16  # cells converted at once, few enough to stay in the processor's cache
_GROUP = re.compile(rf"(^|{BETWEEN})[ +-]*\d{{1,3}},\d{{3}} *({BETWEEN}|$)")
_NUMBERING = re.compile(r"|unnamed_0|1|x|x1|v1|n|no|nr|row|index")
_LOOK = 200  # the columns that are enough to tell a header from data


@dataclasses.dataclass(frozen=True, eq=False)
class Table:
    path: Path
    names: list[str]
    rows: list[str]
    """Each has one cell per name."""
    lines: list[int]
    """The line of the file where each row starts."""
    notation: Notation

    def find(self, *wanted: str) -> int | None:
        """The position of the first of the `wanted` columns that is here, however it is spelled."""
        return next(iter(self.find_all(*wanted)), None)

    def find_all(self, *wanted: str) -> list[int]:
        return [position for name in wanted for position in self._spelled(name)]

    def require(self, name: str) -> int:
        found = self.find(name)
        if found is None:
            raise InputError(f'{self.path}: there is no column "{name}". {suggestion(name, self.names)}')
        return found

    def row(self, position: int) -> list[str]:
        return [cell.strip() for cell in self.rows[position].split(BETWEEN)]

    def column(self, position: int) -> list[str]:
        return [row.split(BETWEEN, position + 1)[position].strip() for row in self.rows]

    def frame(self, columns: Sequence[int]) -> pd.DataFrame:
        """The text of some columns, labelled by position."""
        cuts = max(columns, default=0) + 1
        split = (row.split(BETWEEN, cuts) for row in self.rows)
        return pd.DataFrame([[row[j].strip() for j in columns] for row in split], None, list(columns), object)

    @functools.cached_property
    def is_numbered(self) -> bool:
        """Whether the first column only counts the rows, as those that pandas, R and typists add do."""
        if not _NUMBERING.fullmatch(cells.key(self.names[0])):
            return False
        return any(self.column(0) == [str(start + row) for row in range(len(self.rows))] for start in (0, 1))

    def take(self, rows: Sequence[int]) -> Self:
        return dataclasses.replace(
            self, rows=[self.rows[i] for i in rows], lines=[self.lines[i] for i in rows]
        )

    def transposed(self, labels: int) -> Self:
        """The table whose names are the column `labels`, and whose rows are the columns after it."""
        header, *body = list(zip(self.names, *map(self.row, range(len(self.rows))), strict=True))[labels:]
        rows = [BETWEEN.join(column) for column in body]
        return dataclasses.replace(self, names=["", *header[1:]], rows=rows, lines=[1] * len(rows))

    def numbers(self, columns: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """float32 [rows, columns], and a mask of the cells that are words."""
        values = np.empty((len(self.rows), len(columns)), np.float32)
        words = np.zeros(values.shape, bool)
        if not columns:
            return values, words
        before, after = min(columns), len(self.names) - 1 - max(columns)
        span = len(self.names) - before - after
        step = max(1, _BLOCK // span)
        picked = (np.arange(step)[:, None] * span + np.array(columns) - before).ravel()
        whole_span = np.array_equal(picked, np.arange(step * span))

        def convert(start: int) -> None:
            rows = [
                row.split(BETWEEN, before)[-1].rsplit(BETWEEN, after)[0]
                for row in self.rows[start : start + step]
            ]
            split = pc.split_pattern(pa.array(rows, pa.string()), BETWEEN).values
            text = split if whole_span else split.take(picked[: len(rows) * len(columns)])
            block, is_word = self.notation.numbers(text)
            with np.errstate(over="ignore"):
                values[start : start + step] = block.reshape(len(rows), -1)
            if is_word.any():
                words[start : start + step] = is_word.reshape(len(rows), -1)

        starts = range(0, len(self.rows), step)
        with futures.ThreadPoolExecutor(min(4, pa.cpu_count())) as pool:
            list(progress(pool.map(convert, starts), f"Reading {self.path.name}", len(starts), "block"))
        return values, words

    def _spelled(self, name: str) -> list[int]:
        wanted = cells.key(name)
        forms = [wanted, *(f"{entity}_{wanted}" for entity in GDC_ENTITIES)]
        forms += [f"{wanted}_{entity}" for entity in GDC_ENTITIES]
        found = next((self.keys[form] for form in forms if form in self.keys), [])
        return [position for position in found if self.names[position] == name] or found

    @functools.cached_property
    def keys(self) -> dict[str, list[int]]:
        """The positions of the columns, by `cells.key` of their names."""
        keys: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            keys.setdefault(cells.key(name), []).append(position)
        return keys


def read_table(path: Path, settings: TableSettings | None = None) -> Table:
    """Reads CSV, TSV, Excel or Parquet, compressed or not, or a DataFrame."""
    settings = settings or TableSettings()
    identifiers = {*ID_COLUMNS, cells.key(settings.id or "id")}
    if isinstance(path, FramePath):
        found, separator, start = frame_rows(path, identifiers), None, 0
    else:
        found, separator = read_rows(path, settings.sheet)
        sample = [[cell.strip() for cell in row.split(BETWEEN, _LOOK)[:_LOOK]] for _, row in found[:100]]
        start = _header(sample, identifiers, settings.named_columns) if sample else 0
    if len(found) < start + 2:
        raise InputError(f"{path}: there are no rows of data. Export or download the table again.")
    names = [as_typed(name.strip()) for name in found[start][1].split(BETWEEN)]
    body = found[start + 1 :]
    if all(row.count(BETWEEN) == len(names) for _, row in body) and any(
        row[-1] != BETWEEN for _, row in body
    ):
        names.insert(0, "")  # R writes no name above its row names
    rows = [_fitted(path, line, row, len(names)) for line, row in body]
    decimal = settings.decimal or _decimal(rows, separator)
    return Table(path, names, rows, [line for line, _ in body], Notation(path, decimal, settings.blanks))


def _header(rows: list[list[str]], identifiers: set[str], named: Sequence[str]) -> int:
    """The header's position: titles and export details are narrow, and comments start with #."""
    for index, row in enumerate(rows if len(named) > 1 else ()):  # it may lie under a row of group headings
        if set(map(cells.key, named)) <= set(map(cells.key, row)) and not row[0].startswith("#"):
            return index
    filled = [sum(map(bool, row)) + (not row[0]) for row in rows]  # a header's first cell may be empty
    wordy = [not any(map(cells.is_number, row)) for row in rows]
    wide = [index for index, count in enumerate(filled) if count > max(filled) / 2]
    comments = list(itertools.takewhile(lambda index: rows[index][0].startswith("#"), wide))
    if len(comments) < len(wide) and (len(comments) > 1 or wordy[wide[len(comments)]]):
        wide = wide[len(comments) :]
    fullest = max(wide, key=filled.__getitem__)
    for index in wide:
        if wordy[index] and identifiers.intersection(map(cells.key, rows[index])):
            return index
        if not wordy[index] and (index >= fullest or filled[index] > 2):
            break
    return fullest if wordy[fullest] and filled[wide[0]] < 0.75 * filled[fullest] else wide[0]


def _fitted(path: Path, line: int, row: str, width: int) -> str:
    extra = row.count(BETWEEN) + 1 - width
    if extra <= 0:
        return row + BETWEEN * -extra
    kept, *beyond = row.rsplit(BETWEEN, extra)
    if any(cell.strip() for cell in beyond):
        raise InputError(
            f"{path}, line {line}: has {width + extra} cells, and the header has {width}.\n"
            "Put quotes around any cell that holds the separator, or name the extra columns."
        )
    return kept


def _decimal(rows: list[str], separator: str | None) -> str | None:
    if separator is None:
        return "."
    spread = rows[:: len(rows) // 100 + 1]
    sample = {cell.strip() for row in spread for cell in row.split(BETWEEN, 10000 // len(spread))[:-1]}
    sample.update(row.rpartition(BETWEEN)[2].strip() for row in spread)
    # With no telling cell, 1.234 is in doubt only among semicolons, and 1,234 only away from commas.
    in_doubt = separator == ";" or (
        separator != "," and any("," in row and _GROUP.search(row) for row in rows)
    )
    return cells.decimal_mark(sample) or (None if in_doubt else ".")
