"""Where a view's table has its samples and its features, and which of its columns are neither."""

import collections
import dataclasses
import re
from collections.abc import Collection, Sequence

import numpy as np

from corrsurv_tf.cohort import sources
from corrsurv_tf.cohort.cells import is_blank, is_number, key
from corrsurv_tf.cohort.files import Table
from corrsurv_tf.cohort.identifiers import Matching, is_barcode, likely_id_columns, patient_rows, sample_kinds
from corrsurv_tf.config.views import ViewSettings
from corrsurv_tf.errors import InputError

_ROW_NUMBERS = re.compile(r"|Unnamed: \d+(\.\d+)?|\.\.\.\d+|#")
_ENOUGH = 3000  # names, to tell whether they are patients
_EITHER_WAY = ("sample", "sampleid", "id")  # Xena, for one, writes these above its genes
_NUMBERED_FEATURE = re.compile(r"(g|gene|f|feat|feature|pc|dim|emb|embedding)[_ .-]?\d+", re.IGNORECASE)
_GISTIC_VALUES = " - CN values"


@dataclasses.dataclass(frozen=True, eq=False)
class Layout:
    """A table seen as samples by features, whichever way round the file has them."""

    table: Table
    samples: list[str]
    kinds: list[str]
    """What the table calls each sample, such as "Normal", if it says."""
    features: dict[str, int]
    """Each one's column, or its row where the samples are columns."""
    metadata: frozenset[str] = frozenset()
    """The features that by their names describe the sample, and are used only if asked for."""
    sample_columns: list[int] | None = None

    def text(self, feature: str) -> list[str]:
        if self.sample_columns is None:
            return self.table.column(self.features[feature])
        cells = self.table.row(self.features[feature])
        return [cells[column] for column in self.sample_columns]

    def numbers(self, features: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """float32 [samples, features], and a mask of the cells that are words."""
        positions = [self.features[name] for name in features]
        if self.sample_columns is None:
            return self.table.numbers(positions)
        values, words = self.table.take(positions).numbers(self.sample_columns)
        return values.T, words.T

    def worded(self) -> list[str]:
        """Features that plainly hold only words. There may be more."""
        columns = set(_word_columns(self.table)) if self.sample_columns is None else set()
        found = [name for name, position in self.features.items() if position in columns]
        return [name for name in found if _only_words(self.text(name), self.table)]

    def place(self, sample: int, feature: str) -> str:
        if self.sample_columns is None:
            return f'line {self.table.lines[sample]}, column "{feature}"'
        return f'line {self.table.lines[self.features[feature]]}, column "{self.samples[sample]}"'


def find_layout(
    table: Table, settings: ViewSettings, matching: Matching, wanted: Collection[str], ids: Sequence[str]
) -> Layout:
    """`wanted` are features, and `ids` names of an identifier column, that the table is likely to hold."""
    for marker, content in sources.LONG_FORMATS.items():
        if table.find(marker) is not None:
            raise InputError(
                f"{table.path}: this is a list of {content}, and a view needs one value for each sample and "
                "feature. Use the source's table by gene, or make one."
            )

    def matches(names: Sequence[str]) -> float:
        """The share of the names that are recognised as patients or their samples."""
        some = list(dict.fromkeys(names[:: len(names) // _ENOUGH + 1]))
        pairs = zip(some, matching.patients(some), strict=True)
        return sum(n in matching.samples or p in matching.known or is_barcode(p) for n, p in pairs) / len(
            some
        )

    named = [table.require(settings.id)] if settings.id else table.find_all(*ids, *sources.ID_COLUMNS)
    labels = _label_column(table)
    likely = named or likely_id_columns(table)
    others = [labels, *likely, *_word_columns(table)[:5]]
    if table.is_numbered and any(likely):
        others = [column for column in others if column != 0]
    candidates = named if settings.id else list(dict.fromkeys([*named, *others]))
    matched = next((column for column in candidates if matches(table.column(column))), None)
    column = candidates[0] if matched is None else matched
    if settings.patients or settings.id:
        as_rows = settings.patients != "columns"
    elif matched is not None:
        down, across = matches(table.column(matched)), matches(table.names[1:] or table.names)
        of_features = (
            key(table.names[matched]) in sources.FEATURE_COLUMNS
        )  # numbered genes, numbered patients
        as_rows = matched in named or (not across if of_features else down >= across)
    else:
        as_rows = not matches(table.names) and _look_like_rows(table, column, wanted)
    if as_rows and table.names[column] and matches([table.names[column]]):
        raise InputError(f'{table.path}: its first row is the patient "{table.names[column]}". Add a header.')
    return _rows(table, column) if as_rows else _columns(table, labels)


def _word_columns(table: Table) -> list[int]:
    """The columns, of the first and last few, where a sample of the rows has words and no number."""
    rows = [table.row(row) for row in range(0, len(table.rows), len(table.rows) // 8 + 1)]
    edges = [j for j in range(len(table.names)) if j < 30 or j >= len(table.names) - 5]
    return [
        j
        for j in edges
        if not any(is_number(row[j]) for row in rows) and not all(is_blank(row[j]) for row in rows)
    ]


def _only_words(cells: Sequence[str], table: Table) -> bool:
    values, words = table.notation.numbers(cells)
    return bool(words.any() and np.isnan(values).all())


def _label_column(table: Table) -> int:
    """The column that names the rows. It is the first, unless that only counts them."""
    named = table.find(*sources.FEATURE_COLUMNS)
    words = _word_columns(table)
    if named is not None and (named in words or named == 0):
        return named
    return 1 if _ROW_NUMBERS.fullmatch(table.names[0]) and words[:1] == [1] else 0


def _look_like_rows(table: Table, column: int, wanted: Collection[str]) -> bool:
    """With no patient to recognise, the features' names decide, or else how alike the names are."""
    cells = table.column(column)
    across, down = (len(set(wanted).intersection(names)) for names in (table.names, cells))
    if across or down:
        return across >= down
    heading = key(table.names[column])
    if heading in (*sources.FEATURE_COLUMNS, *sources.ID_COLUMNS) and heading not in _EITHER_WAY:
        return heading in sources.ID_COLUMNS
    for names, as_rows in ((table.names[column + 1 :], True), (cells, False)):
        if names and all(map(_NUMBERED_FEATURE.fullmatch, names)):
            return as_rows
    return not (_alike(table.names[column + 1 :]) > 0.9 and _alike(cells) < 0.5)


def _alike(names: Sequence[str]) -> float:
    """The share of the names that differ only in their digits."""
    shapes = collections.Counter(re.sub(r"\d+", "0", name) for name in names)
    return max(shapes.values()) / len(names) if len(names) > 2 else 0.0


def _rows(table: Table, column: int) -> Layout:
    table = patient_rows(table, column)
    if not table.rows:
        raise InputError(
            f'{table.path}, column "{table.names[column]}": is empty. Name another as the view\'s id.'
        )
    samples = table.column(column)
    for other in table.find_all(*sources.SAMPLE_COLUMNS):  # a sample's barcode says more than its patient's
        if is_barcode(samples[0]) and all(map(is_barcode, table.column(other))):
            samples = table.column(other)
            break
    columns = [j for j, name in enumerate(table.names) if j != column and not _ROW_NUMBERS.fullmatch(name)]
    features = _distinct([table.names[j] for j in columns], columns)
    described = set(table.find_all(*sources.SAMPLE_METADATA))
    if table.is_numbered:
        described.add(0)
    metadata = frozenset(name for name, j in features.items() if j in described)
    return Layout(table, samples, sample_kinds(table), features, metadata)


def _columns(table: Table, labels: int) -> Layout:
    described = {labels, *table.find_all(*sources.FEATURE_COLUMNS, *sources.FEATURE_METADATA)}
    words = [j for j in _word_columns(table) if j not in described and _only_words(table.column(j), table)]
    described.update(words if len(words) < len(table.names) - len(described) else ())
    columns = [
        j for j, name in enumerate(table.names) if j not in described and not _ROW_NUMBERS.fullmatch(name)
    ]
    names = table.column(labels)
    for other in table.find_all("entrez_gene_id", "gene_id"):  # cBioPortal leaves some symbols blank
        names = [
            spare if is_blank(name) else name for name, spare in zip(names, table.column(other), strict=True)
        ]
    rows = [row for row, name in enumerate(names) if name and not name.startswith("__")]  # HTSeq's totals
    if rows and key(names[rows[-1]]) in sources.TOTALS:
        rows.pop()
    peaks = [row for row in rows if names[row].endswith(_GISTIC_VALUES)]
    rows = peaks or rows  # GISTIC lists each peak twice: its thresholded calls, then its values
    features = _distinct([names[row].removesuffix(_GISTIC_VALUES) for row in rows], rows)
    return Layout(table, [table.names[j] for j in columns], [], features, sample_columns=columns)


def _distinct(names: Sequence[str], positions: Sequence[int]) -> dict[str, int]:
    """A repeated name becomes "name (2)"."""
    seen: collections.Counter[str] = collections.Counter()
    features = {}
    for name, position in zip(names, positions, strict=True):
        seen[name] += 1
        features[name if seen[name] == 1 else f"{name} ({seen[name]})"] = position
    return features
