"""Who is trained on and who is tested, in each fold of each repeat."""

import dataclasses

import numpy as np
import pandas as pd

from corrsurv_tf.cohort.cohort import StudyData
from corrsurv_tf.config.study import Study
from corrsurv_tf.errors import InputError, examples
from corrsurv_tf.evaluation.columns import BLANK, levels
from corrsurv_tf.progress import log


@dataclasses.dataclass(frozen=True, eq=False)
class Fold:
    repeat: str
    number: str
    train: np.ndarray
    """Like `test`, indexes into the study's cohort."""
    test: np.ndarray

    def __str__(self) -> str:
        return f"fold {self.number} of {self.repeat}"


def fold_table(data: StudyData, study: Study) -> pd.DataFrame:
    """The study's own folds or else new ones, laid out as a folds file and indexed by patient."""
    patients = pd.Index(data.cohort.patients[data.in_study], name="patient_id")
    settings, event = study.evaluation, data.cohort.event[data.in_study]
    if data.folds is not None:
        if {"folds", "repeats"} & settings.model_dump(exclude_defaults=True).keys():
            log.warning(
                "The study has a folds file, so evaluation.folds and evaluation.repeats are not used."
            )
        return data.folds.reindex(patients)
    if event.sum() < settings.folds:
        raise InputError(
            f"The study has {event.sum()} events, too few for {settings.folds} folds.\n"
            "Add patients, or make fewer folds, for example: --set evaluation.folds=2"
        )
    groups = levels(data, settings.group, "group")[data.in_study] if settings.group else None
    if groups is not None and len(set(groups)) < settings.folds:
        raise InputError(
            f'evaluation.group: "{settings.group}" has {len(set(groups))} levels, too few for '
            f"{settings.folds} folds.\nSet evaluation.folds to at most that, or group by another column."
        )
    table = pd.DataFrame(index=patients)
    by_name = patients.argsort()  # so that the order of the files' rows does not matter
    for repeat in range(1, settings.repeats + 1):
        random, numbers = np.random.default_rng([study.seed, repeat]), np.empty(len(patients), int)
        if groups is None:
            numbers[by_name] = stratified(event[by_name], settings.folds, random)
        else:
            numbers[:] = _grouped(event, groups, settings.folds, random)
        table[f"repeat_{repeat}"] = (numbers + 1).astype(str)
    return table


def split(table: pd.DataFrame, data: StudyData, group: str | None) -> list[Fold]:
    """The folds of `table`. Patients outside the study are trained on, unless a test group may be theirs."""
    groups = levels(data, group, "group") if group else None
    folds = []
    for repeat, column in table.reindex(data.cohort.patients).fillna("").items():
        cells = column.to_numpy(str)
        for label in sorted(set(cells) - {"", "train"}, key=lambda label: (len(label), label)):
            test, extra = cells == label, ~data.in_study
            train = ~test & (cells != "")
            if groups is not None:
                if both := sorted(set(groups[test]) & set(groups[train])):
                    raise InputError(
                        f'The folds file, column "{repeat}": {group} {examples(both)} is in both training '
                        "and test.\nDrop evaluation.group to keep these folds, or folds to make new ones."
                    )
                extra &= ~np.isin(groups, [*groups[test], BLANK])
            number = "1" if label == "test" else str(label)
            folds.append(Fold(str(repeat), number, np.flatnonzero(train | extra), np.flatnonzero(test)))
    if not folds:
        raise InputError("The folds file has no test patient who has an outcome.")
    return folds


def stratified(event: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Fold numbers from 0, dealt like cards: first to those with an event, then to the others."""
    numbers = np.empty(len(event), int)
    numbers[np.lexsort((random.random(len(event)), ~event))] = np.arange(len(event)) % count
    return numbers


def _grouped(event: np.ndarray, groups: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Gives whole groups, roughly largest first, to the fold that most lacks their kind of patient."""
    _, member = np.unique(groups, return_inverse=True)
    shares = np.column_stack([np.bincount(member, event) / event.sum(), np.bincount(member) / len(event)])
    filled, numbers = np.zeros((count, 2)), np.empty(len(shares), int)
    for group in np.argsort(-shares.sum(axis=1) * random.lognormal(0, 0.5, len(shares))):
        numbers[group] = np.argmin(filled @ shares[group])
        filled[numbers[group]] += shares[group]
    return numbers[member]
