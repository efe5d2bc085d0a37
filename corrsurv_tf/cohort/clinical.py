"""The clinical table: whose rows it holds, which of them the study keeps, and each patient's columns."""

import dataclasses
import functools
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from corrsurv_tf.cohort import sources
from corrsurv_tf.cohort.cells import key, value_key
from corrsurv_tf.cohort.files import Table, read_table
from corrsurv_tf.cohort.identifiers import is_barcode, likely_id_columns, matching, patient_rows
from corrsurv_tf.config.clinical import ClinicalSettings
from corrsurv_tf.errors import InputError, examples, suggestion

FILTERED = "left out by the filter"
_DESCRIPTIVE = 300  # columns kept for reports; those of MCAT's tables that come later are genes
_CODES = re.compile(r"site|hospital|cent(er|re)|batch|code|(^|_)id$")


@dataclasses.dataclass(frozen=True, eq=False)
class Clinical:
    settings: ClinicalSettings
    table: Table
    """The rows that the filter keeps."""
    owners: np.ndarray
    """The patient of each row."""
    id_column: int
    filtered_out: frozenset[str] = frozenset()
    passed_over: int = 0
    """The rows that name no patient."""

    @functools.cached_property
    def patients(self) -> pd.Index:
        return pd.Index(sorted(set(self.owners)), dtype=object, name="patient_id")

    def text(self, column: int) -> list[str]:
        """A column by row, with "" for a blank."""
        cells = self.table.column(column)
        twins = [other for other in self.table.find_all(self.table.names[column]) if other != column]
        if any(self.table.column(other) != cells for other in twins):
            raise InputError(
                f'{self.table.path}: two columns are named "{self.table.names[column]}". Rename one.'
            )
        blanks = set(filter(self.table.notation.is_blank, set(cells)))
        return ["" if cell in blanks else cell for cell in cells]

    def by_patient(self, columns: Sequence[int]) -> pd.DataFrame:
        """Each patient's first filled cell in these columns, or "". The labels are the positions."""
        frame = self.table.frame(columns)
        distinct = pd.unique(frame.to_numpy().ravel())
        blanks = {cell for cell in distinct if self.table.notation.is_blank(cell)}
        frame = frame.mask(frame.isin(blanks - {"-"} if "+" in set(distinct) else blanks))
        primary = self.table.find("diagnosis_is_primary_disease")
        if primary is not None:  # the GDC also lists earlier cancers, each with its own stage and age
            marked = pd.Series([cell.lower() == "true" for cell in self.table.column(primary)])
            frame.loc[~marked & marked.groupby(self.owners).transform("any")] = None
        repeated = len(self.patients) < len(frame)
        merged = frame.groupby(self.owners).first() if repeated else frame.set_axis(self.owners)
        merged = merged.reindex(self.patients)
        return merged.where(merged.notna(), "")

    def covariate(self, name: str) -> int | None:
        """The column of that name, or else the first with values of those that exports call it."""
        usual = self.table.find_all(*sources.COVARIATE_COLUMNS.get(key(name), ()))
        filled = (j for j in usual if not all(map(self.table.notation.is_blank, self.table.column(j))))
        named = self.table.find(name)
        return next(filled, None) if named is None else named

    def descriptive(self, without: Sequence[int]) -> pd.DataFrame:
        """The other columns by patient, with NaN for a blank. Codes, such as a site's, stay text."""
        columns = {name: self.covariate(name) for name in sources.COVARIATE_COLUMNS}
        named = {name: j for name, j in columns.items() if j is not None and self.table.find(name) is None}
        for j, name in enumerate(self.table.names[:_DESCRIPTIVE]):
            if name and j != self.id_column and j not in without:
                named.setdefault(name, j)
        text = self.by_patient(sorted(set(named.values())))
        return pd.DataFrame({name: self._typed(name, text[j]) for name, j in named.items()}, self.patients)

    def _typed(self, name: str, text: pd.Series) -> pd.Series:
        notation = dataclasses.replace(self.table.notation, decimal=self.table.notation.decimal or ".")
        codes, distinct = pd.factorize(text)
        numeric = not _CODES.search(key(name)) and all(
            notation.number(cell) is not None and not re.match(r"0\d|[tf]", cell.lower()) for cell in distinct
        )
        return (
            pd.Series(notation.numbers(list(distinct))[0][codes], text.index)
            if numeric
            else text.mask(text == "")
        )


def read_clinical(settings: ClinicalSettings) -> Clinical:
    table = _patients_as_rows(read_table(settings.path, settings), settings)
    column = _id_column(table, settings)
    rows, table = len(table.rows), patient_rows(table, column)
    if not table.rows:
        raise InputError(
            f'{table.path}, column "{table.names[column]}": is empty. Name another: clinical: {{id: ...}}'
        )
    owners = matching(settings.id_pattern, settings.id_map).patients(table.column(column))
    everyone = Clinical(settings, table, owners, column, passed_over=rows - len(table.rows))
    kept = np.ones(len(owners), bool)
    for name, values in settings.filter.items():
        kept &= _matches(everyone, name, values)
    if not kept.any():
        raise InputError(
            f"{table.path}: no row meets all of the filter ({examples(settings.filter)}). Loosen it."
        )
    filtered_out = frozenset(owners) - frozenset(owners[kept])
    table = table.take(np.flatnonzero(kept).tolist())
    return dataclasses.replace(everyone, table=table, owners=owners[kept], filtered_out=filtered_out)


def _patients_as_rows(table: Table, settings: ClinicalSettings) -> Table:
    """LinkedOmics, among others, gives each patient a column."""
    labels = table.find("attrib_name")
    by_barcode = sum(map(is_barcode, table.names)) > len(table.names) / 2
    event = settings.event or "event"
    by_label = table.find(event) is None and key(event) in map(key, table.column(0))
    if labels is None and not by_barcode and not by_label:
        return table
    turned = table.transposed(labels or 0)
    turned.names[0] = settings.id if settings.id and turned.find(settings.id) is None else "sample"
    return turned


def _id_column(table: Table, settings: ClinicalSettings) -> int:
    if settings.id:
        return table.require(settings.id)
    barcodes = [position for position, cell in enumerate(table.row(len(table.rows) // 2)) if is_barcode(cell)]
    named = table.find_all(*sources.ID_COLUMNS)
    found = [position for position in named if position in barcodes] or named[:1] or barcodes
    found = found or likely_id_columns(table)
    if not found:
        raise InputError(
            f"{table.path}: cannot tell which column has the patients, of {examples(table.names, 12)}.\n"
            f"Name it in the study file, for example: clinical: {{id: {table.names[0]}}}"
        )
    return found[0]


def _matches(clinical: Clinical, name: str, values: Sequence[str]) -> np.ndarray:
    column = clinical.covariate(name)
    cells = clinical.table.column(clinical.table.require(name) if column is None else column)
    keys = {cell: value_key(cell) for cell in set(cells)}
    for value in values:
        if value_key(value) not in keys.values():
            raise InputError(
                f'{clinical.table.path}, column "{name}": no row has the filter\'s value "{value}". '
                + suggestion(value, sorted(keys))
            )
    wanted = set(map(value_key, values))
    return np.array([keys[cell] in wanted for cell in cells])
