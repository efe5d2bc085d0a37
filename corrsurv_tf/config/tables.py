"""The settings that the clinical table and the views share: how a file is read, and whose rows it holds."""

from typing import Literal

from corrsurv_tf.config.section import Cells, Pattern, Section, TablePath


class TableSettings(Section):
    id: str | None = None
    """The column of patient or sample identifiers. By default, it is found by its name or its values."""
    id_pattern: Pattern | None = None
    """A regular expression whose first group is the patient in the name of a sample or slide."""
    id_map: TablePath | None = None
    """A table of `sample_id` (or `slide_id`) and `patient_id`. For RNA files, the GDC's sample sheet."""
    categorical: tuple[str, ...] = ()
    """Columns whose words or codes are unordered levels, or a tumour stage."""
    known_at_start: tuple[str, ...] = ()
    """Features that look derived from the outcome, but were measured by time 0."""
    sheet: str | None = None
    """The sheet of a workbook. By default, the first that holds a table."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the table's own numbers do not show it."""
    blanks: Cells = ()
    """Further values that mean "not known", such as -999."""

    @property
    def named_columns(self) -> list[str]:
        """The columns that the header is known to have."""
        return [self.id] if self.id else []
