"""Reads a study as `train` and `crossval` would, and writes down what was read."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from corrsurv_tf import outputs
from corrsurv_tf.cohort.cohort import StudyData
from corrsurv_tf.cohort.reading import read_files, study_data
from corrsurv_tf.cohort.views import TableView
from corrsurv_tf.config.study import Study
from corrsurv_tf.errors import InputError
from corrsurv_tf.evaluation.runs import protect_inputs

_RESULTS = ("cohort.csv", "excluded.csv", "views")


def check(study: Study, output: Path | None = None, overwrite: bool = False) -> StudyData:
    """The study's data, for `cohort.summary.summary`. With no `output`, nothing is written."""
    if not study.clinical and not study.views:
        raise InputError(
            "The study file names nothing to read. Add, for example: clinical: {path: clinical.tsv}"
        )
    if any(view.slides for view in study.views.values()):
        from corrsurv_tf.prepare import tiled

        study = tiled(study)
    files = read_files(study)
    data = study_data(study, files)
    if output is None:
        return data
    protect_inputs(study, output, _RESULTS)
    run = {"command": "check", "data": outputs.digest(data.checksums)}
    with outputs.claim(output, run, _RESULTS, overwrite):
        if study.clinical:
            outputs.write_csv(output / "cohort.csv", _cohort_table(data))
            outputs.write_csv(output / "excluded.csv", data.excluded)
        for name, view in files.views.items():
            if view.table and isinstance(view.table.view, TableView):
                _write_view(output / "views" / f"{name}.csv", view.table.patients, view.table.view)
    return data


def _cohort_table(data: StudyData) -> pd.DataFrame:
    cohort = data.cohort
    outcomes = pd.DataFrame(
        {"patient_id": cohort.patients, "time": cohort.time, "event": cohort.event.astype(int)}
    )
    present = pd.DataFrame(
        {name: view.present.astype(int) for name, view in cohort.views.items()}, outcomes.index
    )
    return pd.concat([outcomes, present], axis=1)[data.in_study]


def _write_view(path: Path, patients: pd.Index, view: TableView) -> None:
    """By Arrow, which writes a transcriptome about ten times as fast as pandas does."""
    columns = [pa.array(map(outputs.as_text, patients), pa.string())]
    for feature, values in zip(view.features, np.ascontiguousarray(view.values.T), strict=True):
        column = pa.array(values, from_pandas=True)
        if feature in view.levels:
            column = pa.array(map(outputs.as_text, view.levels[feature])).take(column.cast(pa.int32()))
        columns.append(column)
    with outputs.replacing(path) as scratch:
        table = pa.table(columns, ["patient_id", *map(outputs.as_text, view.features)])
        csv.write_csv(table, scratch, csv.WriteOptions(batch_size=256))
