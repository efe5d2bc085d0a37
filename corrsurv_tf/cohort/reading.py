"""A study's files to its StudyData: who is in the study, who is not, and why."""

import dataclasses
import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from corrsurv_tf.cohort.cells import key
from corrsurv_tf.cohort.clinical import FILTERED, Clinical, read_clinical
from corrsurv_tf.cohort.cohort import Cohort, StudyData
from corrsurv_tf.cohort.folds import read_folds
from corrsurv_tf.cohort.inputs import (
    ViewFiles,
    read_covariates,
    read_images,
    read_view_table,
    require_overlap,
)
from corrsurv_tf.cohort.leaks import leaked
from corrsurv_tf.cohort.outcomes import Outcomes, read_outcomes
from corrsurv_tf.cohort.readings import ONLY_NORMAL
from corrsurv_tf.cohort.views import TableView, View
from corrsurv_tf.config.study import Study
from corrsurv_tf.config.views import COVARIATES
from corrsurv_tf.errors import InputError, examples
from corrsurv_tf.outputs import digest

NO_OUTCOMES = "The study file names no outcomes. Add them, for example: clinical: {path: clinical.tsv}"


@dataclasses.dataclass(frozen=True, eq=False)
class StudyFiles:
    """Each file as read, before the patients are lined up."""

    clinical: Clinical | None
    outcomes: Outcomes | None
    views: Mapping[str, ViewFiles]
    folds: pd.DataFrame | None = None

    @property
    def viewed(self) -> set[str]:
        """The patients who have any view."""
        return {patient for view in self.views.values() for patient in view.patients}

    def with_view(self, name: str, view: ViewFiles) -> "StudyFiles":
        return dataclasses.replace(self, views={**self.views, name: view})


def read_study(study: Study, complete: Sequence[str] = ()) -> StudyData:
    """`complete` names the views that every study patient must have, where there is no folds file."""
    if not study.clinical:
        raise InputError(NO_OUTCOMES)
    data = study_data(study, read_files(study), complete)
    if not data.cohort.event[data.in_study].any():
        raise InputError(
            f"{study.clinical.path}: none of the study's {data.in_study.sum()} patients has an event.\n"
            f"{data.notes[0]} If that is wrong, give clinical.event_values."
        )
    return data


def read_files(study: Study) -> StudyFiles:
    clinical = read_clinical(study.clinical) if study.clinical else None
    outcomes = read_outcomes(clinical) if clinical else None
    known = {*clinical.patients, *clinical.filtered_out} if clinical else set()
    views = {
        name: ViewFiles(read_images(study, name, known), read_view_table(study, name, known))
        for name in study.views
    }
    return StudyFiles(
        clinical, outcomes, views, read_folds(study.folds, known) if study.folds and clinical else None
    )


def study_data(study: Study, files: StudyFiles, complete: Sequence[str] = ()) -> StudyData:
    clinical = files.clinical
    viewed = files.viewed
    if not clinical:
        return _screened(study, line_up(files, viewed, dict.fromkeys(viewed, "no clinical table")), files)
    if study.folds and files.folds is not None:
        require_overlap(study.folds, files.folds.index, clinical.table.path, clinical.patients)
    reasons = reasons_left_out(files, complete)
    extra = viewed - clinical.filtered_out
    if clinical.settings.filter:  # nothing shows that a patient with no row would pass it
        extra &= set(clinical.patients)
    if not study.extra_patients:
        assert files.outcomes
        extra = set() if study.folds else extra - set(files.outcomes.time.index)
    patients = (set(clinical.patients) - set(reasons)) | extra
    if study.covariates:
        covariates = read_covariates(clinical, pd.Index(sorted(patients)), study.covariates)
        files = files.with_view(COVARIATES, ViewFiles(None, covariates))
    return _screened(study, line_up(files, patients, reasons), files)


def reasons_left_out(files: StudyFiles, complete: Sequence[str] = ()) -> dict[str, str]:
    """For everyone in any file who cannot be a test patient, the first reason why."""
    clinical, outcomes = files.clinical, files.outcomes
    assert clinical and outcomes
    readings = [reading for view in files.views.values() for reading in view.readings]
    for reading in readings:
        require_overlap(reading.path, reading.patients, clinical.table.path, clinical.patients)
    normal = set[str]().union(*(reading.only_normal for reading in readings))
    listed = set(clinical.patients)
    viewed = files.viewed if files.views else listed
    in_folds = set() if files.folds is None else set(files.folds.index)
    causes = [
        (FILTERED, clinical.filtered_out),
        ("not in the clinical table", (viewed | normal | in_folds) - listed),
    ]
    if files.folds is not None:
        causes.append(("not in the folds file", listed - in_folds))
    else:
        causes += [(ONLY_NORMAL, normal - viewed), ("in none of the views", listed - viewed)]
        causes += [(f'lacks the view "{name}"', listed - files.views[name].patients) for name in complete]
    reasons = dict(outcomes.reasons)
    for reason, patients in causes:
        reasons = dict.fromkeys(patients, reason) | reasons
    if listed <= set(reasons):
        commonest = pd.Series([reasons[patient] for patient in listed]).mode()[0]
        raise InputError(
            f"{clinical.table.path}: every patient is left out, most as: {commonest}. Check the files."
        )
    return reasons


def line_up(files: StudyFiles, kept: set[str], reasons: Mapping[str, str]) -> StudyData:
    """The cohort of the `kept` patients. Those with a reason are not of the study."""
    patients = pd.Index(sorted(kept), dtype=object, name="patient_id")
    clinical, outcomes = files.clinical, files.outcomes
    time = outcomes.time.reindex(patients).to_numpy(float) if outcomes else np.full(len(patients), np.nan)
    event = patients.isin(outcomes.event.index[outcomes.event] if outcomes else [])
    views: dict[str, View] = {name: view.view(patients) for name, view in files.views.items()}
    endpoint, unit = (outcomes.endpoint, outcomes.unit) if outcomes else (None, None)
    in_study = ~patients.isin(list(reasons))
    folds = None if files.folds is None else files.folds.loc[patients[in_study]]
    checksums = {name: digest([own.checksum for own in view.readings]) for name, view in files.views.items()}
    checksums["clinical"] = digest(list(patients), time.tolist(), event.tolist(), in_study.tolist())
    if folds is not None:
        checksums["folds"] = digest(folds.to_dict("split"))
    notes = list(outcomes.notes) if outcomes else []
    for name, view in files.views.items():
        notes += [f"{name}: {note}" for reading in view.readings for note in reading.notes]
        notes += _near_misses(name, view.patients, set(clinical.patients)) if clinical else []
    others = clinical.descriptive(outcomes.columns if outcomes else ()) if clinical else pd.DataFrame()
    return StudyData(
        Cohort(patients.to_numpy(), time, event, views, endpoint, unit),
        in_study,
        others.reindex(patients),
        folds,
        pd.DataFrame(sorted(reasons.items()), columns=["patient_id", "reason"]),
        tuple(notes),
        checksums,
    )


def _near_misses(view: str, patients: set[str], listed: set[str]) -> list[str]:
    def loosely(names: set[str]) -> set[str]:
        return {re.sub(r"\.0$|(?<!\d)0+(?=\d)|[\W_]", "", name.casefold()) for name in names}

    unmatched = patients - listed
    count = len(loosely(unmatched) & loosely(listed - patients)) if unmatched else 0
    note = (
        f"{view}: {count} identifiers differ from the clinical table's only in punctuation or "
        "leading zeros, and are not matched. Make them the same if they are the same patients."
    )
    return [note] if count else []


def _screened(study: Study, data: StudyData, files: StudyFiles) -> StudyData:
    """Refuses an outcome among the features, and notes what comes close to one."""
    clinical, outcomes, cohort = files.clinical, files.outcomes, data.cohort
    names = [clinical.table.names[column] for column in outcomes.columns] if clinical and outcomes else []
    notes = list(data.notes)
    for name, view in cohort.views.items():
        table = view if isinstance(view, TableView) else view.table
        settings = study.clinical if name == COVARIATES else study.views[name]
        if not (table and settings and (reading := files.views[name].table)):
            continue
        vouched = set(map(key, settings.known_at_start)) - set(map(key, names))
        found, doubtful = (
            [f'"{feature}"' for feature in features if key(feature) not in vouched]
            for features in leaked(table, names, cohort.time, cohort.event)
        )
        if listed := ", ".join(found[:20]):
            fix = "Remove it from covariates." if name == COVARIATES else f"Add to the view: drop: [{listed}]"
            raise InputError(
                f"{reading.path}: {listed} is an outcome, or derived from one, and cannot be a feature.\n"
                f"{fix}\nIf it truly was known at time 0, list it under known_at_start, beside the path."
            )
        if doubtful:
            notes.append(
                f"{name}: {examples(doubtful)} follows the times almost exactly. "
                "Leave it out unless it was known at time 0."
            )
    return dataclasses.replace(data, notes=tuple(notes))
