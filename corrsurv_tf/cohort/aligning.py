"""New patients' files, as a fitted model expects them."""

import dataclasses
import math
from collections.abc import Callable, Collection
from pathlib import Path

import pandas as pd

from corrsurv_tf.cohort.clinical import FILTERED, read_clinical
from corrsurv_tf.cohort.cohort import StudyData
from corrsurv_tf.cohort.contract import Contract, ViewContract
from corrsurv_tf.cohort.features import missing_table, report_absent
from corrsurv_tf.cohort.folds import read_folds
from corrsurv_tf.cohort.inputs import (
    ViewFiles,
    read_covariates,
    read_images,
    read_view_table,
    require_overlap,
)
from corrsurv_tf.cohort.outcomes import Outcomes, read_outcomes
from corrsurv_tf.cohort.patches import MPP_TOLERANCE
from corrsurv_tf.cohort.reading import NO_OUTCOMES, StudyFiles, line_up, reasons_left_out
from corrsurv_tf.cohort.views import EmbeddingView, PatchView, TableView, View
from corrsurv_tf.config.study import Study
from corrsurv_tf.config.views import COVARIATES
from corrsurv_tf.errors import InputError, examples
from corrsurv_tf.progress import log

Tabulate = Callable[[PatchView | EmbeddingView], TableView]


def read_for_model(
    study: Study, contract: Contract, outcomes: bool, tabulate: Tabulate | None = None
) -> StudyData:
    """The model's views in its order, with features matched by name.

    Without `outcomes`, the cohort is everyone in the views, even those with nothing usable. With them,
    it is the study's patients: those of its folds file, or else all who have an outcome and a view.
    `tabulate` makes a table of images, for a model that was fitted on such a table.
    """
    if outcomes and not study.clinical:
        raise InputError(NO_OUTCOMES)
    needed = study.clinical and (outcomes or COVARIATES in contract.views or study.clinical.filter)
    clinical = read_clinical(study.clinical) if study.clinical and needed else None
    known = set(clinical.patients) if clinical else set()
    views = {
        name: _read_view(study, name, expected, known, tabulate)
        for name, expected in contract.views.items()
        if name in study.views
    }
    readings = [reading for view in views.values() for reading in view.readings]
    patients = (
        {patient for own in readings for patient in (*own.patients, *own.only_normal)} if views else known
    )
    if clinical and COVARIATES in contract.views:
        for reading in readings:
            require_overlap(reading.path, reading.patients, clinical.table.path, known)
        expected = contract.views[COVARIATES]
        views[COVARIATES] = ViewFiles(
            None, read_covariates(clinical, pd.Index(sorted(patients)), expected.features, expected)
        )
    _report_views(study, contract, views)
    files = StudyFiles(clinical, None, views)
    if clinical and outcomes:
        folds = read_folds(study.folds, known) if study.folds else None
        observed = read_outcomes(clinical)
        _report_unit(observed, contract)
        files = StudyFiles(clinical, observed, views, folds)
        reasons = reasons_left_out(files)
    else:
        reasons = dict.fromkeys(patients & clinical.filtered_out if clinical else (), FILTERED)
    data = line_up(files, patients - set(reasons), reasons)
    count = len(data.cohort)
    ordered = {
        name: data.cohort.views[name] if name in views else _missing(expected, count)
        for name, expected in contract.views.items()
    }
    return dataclasses.replace(data, cohort=dataclasses.replace(data.cohort, views=ordered))


def _read_view(
    study: Study, name: str, expected: ViewContract, known: Collection[str], tabulate: Tabulate | None
) -> ViewFiles:
    if expected.kind == "table" and study.views[name].table:
        return ViewFiles(None, read_view_table(study, name, known, expected))
    images = read_images(study, name, known)
    view = images.view if images else None
    if images and isinstance(view, PatchView) and expected.size:
        _require_same_patches(images.path, view, expected)
        view = dataclasses.replace(view, mpp=view.mpp or expected.mpp)
    if images and isinstance(view, PatchView | EmbeddingView) and expected.kind == "table" and tabulate:
        return ViewFiles(
            None, dataclasses.replace(images, view=_in_order(images.path, name, tabulate(view), expected))
        )
    if images and isinstance(view, EmbeddingView) and expected.kind == "embeddings":
        if view.width != expected.width:
            raise InputError(
                f"{images.path}: has {view.width} numbers a patch, and the model takes {expected.width}.\n"
                "Embed the slides with the encoder that was used for training."
            )
    elif not (isinstance(view, PatchView) and expected.kind == "patches"):
        raise InputError(
            f'View "{name}": the model takes its {expected.kind}, which the study file does not name.\n'
            f"Add: views: {{{name}: {{{expected.kind}: ...}}}}"
        )
    return ViewFiles(images, None)


def _in_order(path: Path, name: str, table: TableView, expected: ViewContract) -> TableView:
    report_absent(str(path), name, expected, sorted(set(expected.features) - set(table.features)))
    values = pd.DataFrame(table.values, columns=table.features).reindex(columns=expected.features)
    return TableView(expected.features, values.to_numpy("float32"))


def _require_same_patches(path: Path, view: PatchView, expected: ViewContract) -> None:
    other_mpp = view.mpp and expected.mpp and not math.isclose(view.mpp, expected.mpp, rel_tol=MPP_TOLERANCE)
    if view.size != expected.size or other_mpp:
        given, taken = (
            f"{own.size} pixels" + (f" at {own.mpp:g} microns per pixel" if own.mpp else "")
            for own in (view, expected)
        )
        flags = f"--size {expected.size}" + (f" --mpp {expected.mpp:g}" if expected.mpp else "")
        raise InputError(
            f"{path}: the patches are {given}, and the model takes {taken}.\n"
            f"Make them again with: corrsurv tile {flags}"
        )


def _report_views(study: Study, contract: Contract, found: Collection[str]) -> None:
    if not found:
        raise InputError(
            f"The model takes the views {examples(contract.views)}, and the study file names "
            f"{examples(study.views) or 'none'}.\nGive the study's views the model's names."
        )
    for name in contract.views:
        if name not in found:
            source = "no clinical table" if name == COVARIATES else f'no view "{name}"'
            log.warning(f'The study file names {source}, so the model\'s "{name}" is missing for everyone.')
    if unused := [name for name in study.views if name not in contract.views]:
        log.warning(f"The model does not use the study's {examples(unused)}.")


def _report_unit(outcomes: Outcomes, contract: Contract) -> None:
    """Two stated units that differ are refused before the views are read."""
    if (outcomes.unit is None) != (contract.unit is None):
        log.warning(
            f"The model's times are in {contract.unit or 'an unstated unit'}, and these in "
            f"{outcomes.unit or 'an unstated unit'}. They are taken to be the same."
        )


def _missing(expected: ViewContract, patients: int) -> View:
    if expected.kind == "patches":
        return PatchView(((),) * patients, expected.size or 0, expected.mpp)
    if expected.kind == "embeddings":
        return EmbeddingView(((),) * patients, expected.width or 0)
    return missing_table(expected, patients)
