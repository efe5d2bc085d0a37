"""The clinical columns, such as the hospital, that group patients or that results are broken down by."""

import numpy as np

from corrsurv_tf.cohort.cohort import StudyData
from corrsurv_tf.config.evaluation import EvaluationSettings
from corrsurv_tf.errors import InputError, suggestion

BLANK = "(blank)"
_USUAL = ("project", "subtype", "site", "hospital", "centre", "center")


def levels(data: StudyData, column: str, setting: str) -> np.ndarray:
    """Each patient's value of `column`, as text. `setting` is the one that names it."""
    names = _by_lower_case(data)
    if column.lower() not in names:
        fix = suggestion(column, names.values()) if names else "It has only the outcomes."
        raise InputError(f'evaluation.{setting}: the clinical table has no column "{column}". {fix}')
    cells = data.clinical[column if column in data.clinical else names[column.lower()]]
    text = cells.astype("string").fillna("").str.strip().replace("", BLANK)
    # "Leeds" and "LEEDS" are one hospital, shown as it was first typed.
    return text.groupby(text.str.casefold()).transform("first").to_numpy(str)


def columns_within(data: StudyData, settings: EvaluationSettings) -> dict[str, np.ndarray]:
    """The `levels` of each column that results are broken down by."""
    if settings.within is not None:
        return {column: levels(data, column, "within") for column in settings.within}
    names = _by_lower_case(data)
    wanted = [*_USUAL, *([settings.group.lower()] if settings.group else [])]
    found = {names[name]: levels(data, names[name], "within") for name in wanted if name in names}
    return {column: values for column, values in found.items() if len(set(values[data.in_study])) > 1}


def _by_lower_case(data: StudyData) -> dict[str, str]:
    return {str(name).lower(): str(name) for name in data.clinical.columns}
