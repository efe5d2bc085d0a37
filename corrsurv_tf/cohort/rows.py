"""A user's table file, in any usual format, as rows of text."""

import bz2
import contextlib
import csv
import gzip
import io
import itertools
import lzma
import re
import statistics
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from corrsurv_tf.config.encoding import encoding_of
from corrsurv_tf.errors import InputError, examples, suggestion

BETWEEN = "\x1f"
"""Joins a row's cells. One string for a row costs a tenth of the memory of one string for each cell."""
MOST_CHARACTERS = 2**33
LONGEST_LINE = 2**27
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_NOT_TABLES = (".tar", ".tgz", ".json", ".xml", ".rds", ".rdata", ".sav", ".dta", ".sas7bdat", ".pkl", ".h5")
_CONTENT = re.compile(r"\w")
_HIGH_BYTES = bytes(range(128, 256))
_DAMAGE = (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, lzma.LZMAError, pa.ArrowException)

Row = tuple[int, str]
"""A line's number, and its joined cells."""


def read_rows(path: Path, sheet: str | None = None) -> tuple[list[Row], str | None]:
    """The rows that hold something, and what parts their cells: a tab in a workbook, None in Parquet."""
    if not path.is_file():
        problem = "this is a folder, and a table is needed" if path.is_dir() else "there is no such file"
        nearby = [file.name for file in path.parent.glob("*") if file.is_file() and not path.exists()]
        raise InputError(f"{path}: {problem}. {suggestion(path.name, nearby) if nearby else ''}".strip())
    separator = None
    try:
        with _opened(path) as (stream, ending):
            if ending in _NOT_TABLES:
                raise InputError(
                    f"{path}: this is not a table. Unpack it, or save it as CSV, Excel or Parquet."
                )
            if ending in _WORKBOOKS:
                rows, separator = _workbook_rows(path, stream, sheet), "\t"
            elif ending in _PARQUET:
                rows = _parquet_rows(stream)
            else:
                lines = _lines(path, stream)
                head = list(itertools.islice(lines, 50))
                separator = _separator([line for _, line in head])
                rows = _text_rows(path, itertools.chain(head, lines), separator)
            return filled(rows), separator
    except _DAMAGE as error:
        raise InputError(f"{path}: the file is damaged ({error}). Download or save it again.") from None


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[IO[bytes], str]]:
    """The unpacked bytes, and the ending of the unpacked file's name."""
    ending = path.suffix.lower()
    if ending == ".zip":
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX|\.DS_Store$", name)]
            if len(names) != 1:
                raise InputError(
                    f"{path}: holds {len(names)} files ({examples(names)}). Unpack it, and name one."
                )
            with archive.open(names[0]) as stream:
                yield stream, Path(names[0]).suffix.lower()
        return
    unpack: Any = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}.get(ending)
    with (unpack or open)(path, "rb") as stream:
        yield stream, Path(path.stem).suffix.lower() if unpack else ending


def filled(rows: Iterable[Row]) -> list[Row]:
    """The rows that hold something, with one spelling for each accented letter."""
    return [
        (number, row if row.isascii() else unicodedata.normalize("NFC", row))
        for number, row in rows
        if _CONTENT.search(row)
    ]


def _lines(path: Path, stream: IO[bytes]) -> Iterator[Row]:
    encoding = encoding_of(stream.read(2**22).rstrip(_HIGH_BYTES))  # the cut may fall inside a character
    stream.seek(0)
    text, total = io.TextIOWrapper(stream, encoding, errors="replace"), 0
    for number, line in enumerate(iter(lambda: text.readline(LONGEST_LINE), ""), start=1):
        total += len(line)
        if total > MOST_CHARACTERS or len(line) == LONGEST_LINE:
            raise InputError(
                f"{path}: over the limit of 8 GB of text, or 128 MB a line. Keep fewer features."
            )
        yield number, line.removeprefix("\ufeff").replace("\0", "")


def _separator(lines: list[str]) -> str:
    """Tabs where most lines have them, or else the mark that cuts the most lines into equal parts."""
    bare = [re.sub(r'"[^"]*"', "x", line) for line in lines if line.strip()]

    def agreement(mark: str) -> int:
        counts = [count for line in bare if (count := line.count(mark))]
        return counts.count(statistics.mode(counts)) if counts else 0

    if sum("\t" in line for line in bare) > len(bare) / 2:
        return "\t"
    best = max("\t;,|", key=agreement)
    return best if agreement(best) or not all(" " in line.strip() for line in bare) else " "


def _text_rows(path: Path, lines: Iterator[Row], separator: str) -> Iterator[Row]:
    for number, line in lines:
        quoted = line.rfind('"') + 1
        if not quoted:
            yield number, line.rstrip("\n").replace(separator, BETWEEN)
            continue
        # The csv module is slow, so it sees only the line up to its last quote, unless a cell runs on.
        runs_on = line.count('"') % 2 == 1
        source = itertools.chain([line], (more for _, more in lines)) if runs_on else [line[:quoted]]
        rest = "" if runs_on else line[quoted:].rstrip("\n").replace(separator, BETWEEN)
        try:
            cells = next(csv.reader(source, delimiter=separator, skipinitialspace=True, strict=runs_on))
        except csv.Error:
            raise InputError(f"{path}, line {number}: a quote is never closed. Close or remove it.") from None
        yield number, BETWEEN.join(cells) + rest


def _workbook_rows(path: Path, stream: IO[bytes], sheet: str | None) -> Iterator[Row]:
    import python_calamine

    try:
        book = python_calamine.CalamineWorkbook.from_filelike(stream)
        names = [name for name in book.sheet_names if not sheet or name.lower() == sheet.lower()]
        if not names:
            raise InputError(
                f'{path}: there is no sheet "{sheet}". {suggestion(sheet or "", book.sheet_names)}'
            )
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        table = next((found for found in sheets if found.width > 1), None)
    except python_calamine.CalamineError as error:
        raise InputError(f"{path}: not a readable workbook ({error}). Save it again, or as CSV.") from None
    for number, cells in enumerate(table.to_python(skip_empty_area=False) if table else [], start=1):
        yield number, BETWEEN.join([cell if isinstance(cell, str) else _spelled(cell) for cell in cells])


def _spelled(value: object) -> str:
    """A fourth decimal keeps the number 1.234 apart from the text 1.234, which may be in the thousands."""
    text = str(value).removesuffix(".0")
    return f"{text}0" if text[-4:-3] == "." else text


def _parquet_rows(stream: IO[bytes]) -> Iterator[Row]:
    from pyarrow import parquet

    file = parquet.ParquetFile(stream)
    schema = file.schema_arrow
    index = (schema.pandas_metadata or {}).get("index_columns", [])  # pandas stores its index last
    order = sorted(range(len(schema)), key=lambda column: schema.field(column).name not in index)
    yield 1, BETWEEN.join(re.sub(r"__index_level_\d+__", "", schema.field(column).name) for column in order)
    numbers = itertools.count(2)
    for batch in file.iter_batches(max(500, 10**6 // len(order))):
        for row in joined([batch.column(column) for column in order]):
            yield next(numbers), row


def joined(columns: Iterable[pa.Array]) -> list[str]:
    """Typed columns as rows of text, with nothing for a null."""
    text = [column.cast(pa.string()) for column in columns]
    return pc.binary_join_element_wise(*text, BETWEEN, null_handling="replace").to_pylist()
