"""A table of features as a view: one row per patient, from that patient's best samples."""

import dataclasses
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from corrsurv_tf.cohort.contract import ViewContract
from corrsurv_tf.cohort.features import read_expected, read_features
from corrsurv_tf.cohort.files import read_table
from corrsurv_tf.cohort.identifiers import Matching
from corrsurv_tf.cohort.layout import find_layout
from corrsurv_tf.cohort.readings import Grouping, Reading, group
from corrsurv_tf.cohort.views import TableView
from corrsurv_tf.config.views import ViewSettings
from corrsurv_tf.errors import InputError
from corrsurv_tf.outputs import digest


def read_matrix(
    path: Path,
    name: str,
    settings: ViewSettings,
    matching: Matching,
    ids: Sequence[str],
    expected: ViewContract | None,
) -> Reading:
    """`ids` are likely names of its identifier column, and `expected` is what a fitted model takes."""
    wanted = expected.features if expected else settings.columns or ()
    layout = find_layout(read_table(path, settings), settings, matching, wanted, ids)
    notes: list[str] = []
    if expected:
        view = read_expected(layout, name, expected)
    else:
        view, notes = read_features(layout, settings.columns, settings.categorical, settings.drop)
    if layout.sample_columns is not None:
        notes.insert(0, "The samples are the table's columns.")
    samples, kinds = layout.samples, layout.kinds or [matching.kinds.get(name, "") for name in layout.samples]
    del layout  # the file's text, which is several times the size of its numbers
    return by_patient(path, view, group(samples, list(matching.patients(samples)), kinds), notes)


def by_patient(path: Path, samples: TableView, grouping: Grouping, notes: list[str]) -> Reading:
    """Replicates are averaged. Where they differ in a category or a stage, it is blank."""
    if not grouping.rows:
        raise InputError(f"{path}: holds no tumour sample. Check that it is the right file.")
    values = samples.values
    first = [rows[0] for rows in grouping.rows]
    if first != list(range(len(values))):
        values = values[first]
    worded = np.array([name in samples.levels or name in samples.stages for name in samples.features])
    replicated = [patient for patient, rows in enumerate(grouping.rows) if len(rows) > 1]
    for patient in replicated:
        replicates = np.ma.masked_invalid(samples.values[grouping.rows[patient]].astype(np.float64))
        mean = replicates.mean(axis=0).filled(np.nan)
        values[patient] = np.where(worded & (np.ma.ptp(replicates, axis=0).filled(0) > 0), np.nan, mean)
    notes = [*notes, *grouping.notes]
    if replicated:
        notes.append(f"The replicates of {len(replicated)} patients were averaged.")
    if infinite := np.isinf(values).sum():
        values[np.isinf(values)] = np.nan
        notes.append(f"{infinite} infinite values count as blank.")
    view = dataclasses.replace(samples, values=values)
    checksum = digest(list(grouping.patients), table_checksum(view))
    return Reading(path, grouping.patients, view, checksum, tuple(notes), grouping.only_normal)


def table_checksum(view: TableView) -> str:
    return digest(view.features, view.levels, zlib.crc32(view.values.ravel("K").data))
