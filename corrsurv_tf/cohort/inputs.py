"""Reads each of a study's files with the reader of its kind."""

import dataclasses
from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd

from corrsurv_tf.cohort.clinical import Clinical
from corrsurv_tf.cohort.contract import ViewContract
from corrsurv_tf.cohort.features import read_expected, read_features
from corrsurv_tf.cohort.identifiers import matching
from corrsurv_tf.cohort.layout import Layout
from corrsurv_tf.cohort.matrices import read_matrix, table_checksum
from corrsurv_tf.cohort.patches import read_patches
from corrsurv_tf.cohort.readings import Reading, lined_up
from corrsurv_tf.cohort.rows import BETWEEN
from corrsurv_tf.cohort.views import EmbeddingView, PatchView, TableView, View
from corrsurv_tf.config.study import Study
from corrsurv_tf.config.views import COVARIATES
from corrsurv_tf.errors import InputError, examples


@dataclasses.dataclass(frozen=True, eq=False)
class ViewFiles:
    """A view's images, its table, or both."""

    images: Reading | None
    table: Reading | None

    @property
    def readings(self) -> list[Reading]:
        return [reading for reading in (self.images, self.table) if reading]

    @property
    def patients(self) -> set[str]:
        """Those who have the view. A wholly blank row does not count."""
        return {patient for own in self.readings for patient in own.patients[own.view.present]}

    def view(self, patients: pd.Index) -> View:
        views = [lined_up(reading, patients) for reading in self.readings]
        match views:
            case [PatchView() | EmbeddingView() as images, TableView() as table]:
                return dataclasses.replace(images, table=table)
        return views[0]


def read_images(study: Study, name: str, known: Collection[str]) -> Reading | None:
    """`known` are the clinical table's patients, here and below."""
    settings = study.views[name]
    if settings.slides:
        assert settings.patches, "slides are tiled before a study is read"
        return read_patches(settings.patches, matching(known=known))  # tiling has found their patients
    if settings.patches:
        return read_patches(settings.patches, matching(settings.id_pattern, settings.id_map, known))
    if settings.embeddings:
        from corrsurv_tf.cohort.embeddings import read_embeddings

        return read_embeddings(settings.embeddings, matching(settings.id_pattern, settings.id_map, known))
    return None


def read_view_table(
    study: Study, name: str, known: Collection[str], expected: ViewContract | None = None
) -> Reading | None:
    settings = study.views[name]
    path = settings.table
    if not path:
        return None
    if path.is_dir():
        from corrsurv_tf.cohort.gdc_rna import read_rna_folder

        return read_rna_folder(path, name, settings, expected)
    if study.clinical and path == study.clinical.path:
        shared = {"id", "id_pattern", "id_map", "sheet", "decimal", "blanks"} - settings.model_fields_set
        settings = settings.model_copy(update={key: getattr(study.clinical, key) for key in shared})
    samples = settings.id_map
    if not samples and not settings.id_pattern:
        samples = _cbioportal_samples(path) or (
            _cbioportal_samples(study.clinical.path) if study.clinical else None
        )
    ids = [study.clinical.id] if study.clinical and study.clinical.id else []
    return read_matrix(path, name, settings, matching(settings.id_pattern, samples, known), ids, expected)


def read_covariates(
    clinical: Clinical, patients: pd.Index, names: Sequence[str], expected: ViewContract | None = None
) -> Reading:
    """Of those of `patients` that the clinical table has, so that the levels are the study's own."""
    table = clinical.table
    columns = {name: column for name in names if (column := clinical.covariate(name)) is not None}
    for name in () if expected else set(names) - set(columns):
        table.require(name)
    text = clinical.by_patient(sorted(set(columns.values())))
    text = text.loc[text.index.intersection(patients), list(columns.values())]
    lines = dict(zip(reversed(clinical.owners), reversed(table.lines), strict=True))
    rows = [BETWEEN.join(row) for row in text.to_numpy().tolist()]
    merged = dataclasses.replace(table, names=list(columns), rows=rows, lines=[lines[p] for p in text.index])
    layout = Layout(merged, list(text.index), [], {name: position for position, name in enumerate(columns)})
    notes: list[str] = []
    if expected:
        view = read_expected(layout, COVARIATES, expected)
    else:
        coded = [
            name for name in names if columns[name] in map(clinical.covariate, clinical.settings.categorical)
        ]
        view, notes = read_features(layout, names, coded)
    notes += [
        f'"{name}" is the column "{table.names[j]}".'
        for name, j in columns.items()
        if table.find(name) is None
    ]
    return Reading(table.path, text.index, view, table_checksum(view), tuple(notes))


def require_overlap(path: Path, patients: Collection[str], other: Path, others: Collection[str]) -> None:
    if set(patients).isdisjoint(others):
        raise InputError(
            f"{path} and {other} have no patient in common.\n"
            f"The first has {examples(sorted(patients), 3)}. The second has {examples(sorted(others), 3)}.\n"
            "If one names samples or slides, give its id_pattern or id_map in the study file. "
            "If its identifiers are elsewhere, give its id, or patients: columns."
        )


def _cbioportal_samples(beside: Path) -> Path | None:
    """The file in which a cBioPortal download maps its samples to its patients."""
    prefix, found, _ = beside.name.partition("data_")
    samples = beside.with_name(f"{prefix}data_clinical_sample.txt")
    return samples if found and samples.is_file() else None
