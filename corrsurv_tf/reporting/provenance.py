"""The report's account of the patients, the methods and the software. It names no patient and no path."""

import importlib.metadata
import math
import platform
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from corrsurv_tf.cohort.cohort import StudyData
from corrsurv_tf.cohort.contract import Contract
from corrsurv_tf.cohort.summary import median_follow_up
from corrsurv_tf.cohort.views import PatchView, TableView, View
from corrsurv_tf.config.study import Study
from corrsurv_tf.config.views import COVARIATES
from corrsurv_tf.errors import examples
from corrsurv_tf.evaluation.results import CrossValidation
from corrsurv_tf.outputs import digest
from corrsurv_tf.reporting.numbers import counted, rounded
from corrsurv_tf.reporting.page import Section
from corrsurv_tf.reporting.tables import Table

_PACKAGES = ("corrsurv", "tensorflow", "keras", "numpy", "scipy", "pandas", "lifelines", "matplotlib")
_MEASURES = (
    "Accuracy is Harrell's C-index. Uno's C, the cumulative/dynamic AUC and the integrated Brier score are "
    "weighted by the test patients' inverse probability of censoring. Median follow-up is the reverse "
    "Kaplan-Meier estimate."
)
_FOR_AUTHORS = (
    "TRIPOD+AI and REMARK also ask for what only the authors know: the source and dates of the cohort, "
    "eligibility, treatments, specimens and assays, blinding, the reason for the sample size, and ethics."
)


def cohort_line(data: StudyData) -> str:
    patients, events = data.in_study.sum(), data.cohort.event[data.in_study].sum()
    endpoint = f" ({data.cohort.endpoint})" if data.cohort.endpoint else ""
    views = ", ".join(data.cohort.views)
    return f"{counted(patients, 'patient')} with {counted(events, 'event')}{endpoint}. Data: {views}."


def cohort_section(data: StudyData, unscored: int = 0) -> Section:
    """`unscored` counts the study's patients to whom a frozen model could give no risk."""
    cohort, extra = data.cohort.take(data.in_study), (~data.in_study).sum()
    left_out = data.excluded[~data.excluded["patient_id"].isin(data.cohort.patients)]
    reasons = left_out.drop_duplicates("patient_id")["reason"].value_counts()
    flow = [
        ("In the files", len(data.cohort) + reasons.sum()),
        *((f"Left out: {reason}", count) for reason, count in reasons.items()),
        *([("Never tested: no outcome, or outside the study", extra)] if extra else []),
        ("In the study", len(cohort)),
        ("With an event", cohort.event.sum()),
        ("Censored", (~cohort.event).sum()),
        *([("Not scored: none of the model's views", unscored)] if unscored else []),
    ]
    tables = [
        Table(
            "The flow of patients.", ("Patients", "Number"), [(name, f"{count:,}") for name, count in flow]
        ),
        Table(
            "The data of the study's patients.",
            ("View", "Patients", "Holds"),
            [(name, f"{view.present.sum():,}", _contents(view)) for name, view in cohort.views.items()],
        ),
    ]
    if isinstance(covariates := cohort.views.get(COVARIATES), TableView):
        caption = "Covariates, as median (quartiles) or count."
        tables.append(Table(caption, ("Covariate", "Value", "Blank"), list(_characteristics(covariates))))
    median = median_follow_up(cohort.time, cohort.event)
    follow_up = "is not reached" if math.isnan(median) else f"is {rounded(median, 4)}"
    follow_up += "" if math.isnan(median) else f" {cohort.unit or 'in the unit of the time column'}"
    notes = [f"How the files were read: {' '.join(data.notes)}"] if data.notes else []
    return Section("Cohort", [f"Median follow-up {follow_up}.", *notes], tables)


def crossval_methods(result: CrossValidation) -> list[str]:
    settings, repeats = result.study.evaluation, len(result.fold_table.columns)
    origin = "given by the study" if result.data.folds is not None else "drawn at random, balanced by event"
    origin += f", with no {settings.group} split between training and test" if settings.group else ""
    seen = "; ".join(f"{label} ({', '.join(each.choice.views)})" for label, each in result.methods.items())
    intervals = (
        f"Intervals and p-values come from {settings.bootstraps:,} bootstrap resamples of the test patients."
        if len(result.folds) == 1
        else "Scores are computed within each test fold and then averaged. Intervals and paired tests use "
        "Nadeau and Bengio's corrected variance, because folds share training patients."
    )
    return [
        f"These methods were tested on the same {counted(len(result.folds), 'fold')} of patients in "
        f"{counted(repeats, 'repeat')}, {origin}: {seen}. Imputation, scaling, feature selection, tuning, "
        "stopping and risk-group cut-offs were learned from each fold's training patients alone. A test "
        "patient with none of a method's views was given its mean training risk.",
        f"{_MEASURES} {intervals} Methods are compared with {result.reference}, which was named before any "
        "result was seen, with Holm's adjustment."
        + (" The curves show the first repeat, so that no patient counts twice." if repeats > 1 else ""),
    ]


def evaluate_methods(label: str, study: Study) -> list[str]:
    return [
        f"A frozen {label} model scored these patients. Nothing was refitted: its imputation, scaling, "
        f"baseline hazard and risk-group cut-offs are those of training. {_MEASURES} Intervals come from "
        f"{study.evaluation.bootstraps:,} bootstrap resamples of patients, except the Wald intervals of "
        "hazard ratios and the calibration slope. Expected events are summed cumulative hazards."
    ]


def methods_section(
    paragraphs: Sequence[str], study: Study, data: StudyData, frozen: Contract | None = None
) -> Section:
    """Lists only the settings that played a part: a `frozen` model was trained under settings of its own."""
    unused = ["simulated", *(["model.", "training.", "extra_patients"] if frozen else [])]
    unused += ["evaluation.folds", "evaluation.repeats"] if frozen or data.folds is not None else []
    settings = _settings(study.model_dump(exclude_none=True))
    facts = {
        "Settings": {name: value for name, value in settings if not name.startswith(tuple(unused))},
        "Versions": {"python": platform.python_version(), **dict(_versions())},
        "Input checksums": dict(data.checksums) | ({"model": digest(frozen.model_dump())} if frozen else {}),
    }
    return Section("Methods", [*paragraphs, _FOR_AUTHORS], facts=facts)


def _contents(view: View) -> str:
    if isinstance(view, TableView):
        blank = (~np.isfinite(view.values[view.present])).mean() if view.present.any() else 0
        return counted(len(view.features), "feature") + (f", {blank:.1%} blank" if blank else "")
    size = f"{view.size} pixels" if isinstance(view, PatchView) else f"{view.width} numbers"
    return f"{view.counts.sum():,} patches of {size}"


def _characteristics(table: TableView) -> Iterator[tuple[str, str, str]]:
    for name, values in zip(table.features, table.values.T, strict=True):
        known = values[np.isfinite(values)]
        blank = f"{len(values) - len(known):,}"
        if name in table.levels:
            yield name, "", blank
            for index, level in enumerate(table.levels[name]):
                if (count := (known == index).sum()) >= 5:  # a rare level might point to a patient
                    yield f"{name}: {level}", f"{count:,} ({count / len(known):.0%})", ""
        elif len(known):
            low, median, high = np.quantile(known, [0.25, 0.5, 0.75])
            yield name, f"{rounded(median, 3)} ({rounded(low, 3)} to {rounded(high, 3)})", blank


def _settings(section: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in section.items():
        if key == "tiling" and "slides" not in section:
            continue
        if key == "filter" and value:  # its values could be identifiers or dates
            yield prefix + key, f"by {examples(value)}"
        elif isinstance(value, Mapping):
            yield from _settings(value, f"{prefix}{key}.")
        elif isinstance(value, Path) or (key == "encoder" and value != "cnn" and "hf://" not in value):
            yield prefix + key, "(path)"
        elif value != ():
            yield prefix + key, examples(value, 20) if isinstance(value, tuple) else str(value)


def _versions() -> Iterator[tuple[str, str]]:
    for name in _PACKAGES:
        for found in list(importlib.metadata.distributions(name=name))[:1]:
            yield name, found.version
