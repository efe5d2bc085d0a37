"""A study's files to its StudyData."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from PIL import Image

from corrsurv_tf.cohort.cohort import Cohort, StudyData
from corrsurv_tf.cohort.files import read_frame
from corrsurv_tf.cohort.patches import read_patch_table
from corrsurv_tf.cohort.views import PatchView, TableView
from corrsurv_tf.config.study import Study
from corrsurv_tf.outputs import digest


def _table(frame):
    levels, stages = {}, ()
    for name in frame.select_dtypes(object):
        if name == "stage":
            frame[name] = frame[name].str.extract(r"(IV|I+)")[0].map({"I": 1, "II": 2, "III": 3, "IV": 4})
            stages = (name,)
        else:
            codes, found = pd.factorize(frame[name], sort=True)
            frame[name], levels[name] = np.where(codes < 0, np.nan, codes), tuple(found)
    return TableView(tuple(frame.columns), frame.to_numpy(np.float32), levels, stages)


def read_study(study: Study, complete: Sequence[str] = ()) -> StudyData:
    """`complete` names the views that every study patient must have, where there is no folds file."""
    read = lambda path: pd.read_csv(path, index_col=0, dtype={"patient_id": str, "site": str})
    tables = {name: read(view.table) for name, view in study.views.items() if view.table}
    tables = {name: table[list(study.views[name].columns or table)] for name, table in tables.items()}
    patches = {
        name: read_patch_table(view.patches).groupby("patient_id")["path"].agg(tuple)
        for name, view in study.views.items()
        if view.patches
    }
    folds = read_frame(study.folds).set_index("patient_id") if study.folds else None
    everyone = sorted({patient for source in [*tables.values(), *patches.values()] for patient in source.index})
    patients = pd.Index(everyone if folds is None else folds.index)
    clinical = read(study.clinical.path) if study.clinical else pd.DataFrame(columns=["time", "event"])
    clinical = clinical.reindex(patients)
    views = {}
    for name in study.views:
        views[name] = _table(tables[name].reindex(patients)) if name in tables else None
        if name in patches:
            paths = tuple(patches[name].get(patient, ()) for patient in patients)
            with Image.open(patches[name].iloc[0][0]) as image:
                views[name] = PatchView(paths, image.width, table=views[name])
    if study.covariates:
        views["covariates"] = _table(clinical[list(study.covariates)].copy())
    time = clinical.get("time", pd.Series(np.nan, patients)).to_numpy(float)
    event = (clinical.get("event", pd.Series(0, patients)) == 1).to_numpy()
    cohort = Cohort(patients.to_numpy(object), time, event, views)
    in_study = cohort.has_outcome
    for name in complete if folds is None else ():
        in_study &= views[name].present
    others = clinical.drop(columns=["time", "event"], errors="ignore")
    return StudyData(cohort, in_study, others, folds, checksums={"clinical": digest(list(time))})
