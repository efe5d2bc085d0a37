"""The `clinical` section: where the outcomes are, and how to read them."""

from corrsurv_tf.config.section import Section, StudyPath


class ClinicalSettings(Section):
    path: StudyPath
    """The clinical table. A known export needs nothing else."""
    id: str | None = None
    """The column of patient identifiers."""
    time: str | None = None
    """The column of times to the event or to the last contact."""
    event: str | None = None
    """The column that says whether the event happened."""
