"""One view as its files give it, before it is lined up with the others."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from corrsurv_tf.cohort.identifiers import preferred
from corrsurv_tf.cohort.views import EmbeddingView, PatchView, TableView, View

ONLY_NORMAL = "has only normal tissue"


@dataclasses.dataclass(frozen=True, eq=False)
class Reading:
    path: Path
    patients: pd.Index
    view: View
    """With one entry for each of `patients`."""
    checksum: str
    notes: tuple[str, ...] = ()
    only_normal: frozenset[str] = frozenset()
    """The patients in the files who have no tumour sample."""


@dataclasses.dataclass(frozen=True, eq=False)
class Grouping:
    """Samples or slides, by patient."""

    patients: pd.Index
    rows: list[list[int]]
    """The ones to use for each patient."""
    only_normal: frozenset[str]
    notes: tuple[str, ...]


def group(
    names: Sequence[str], owners: Sequence[str], kinds: Sequence[str] = (), what: str = "samples"
) -> Grouping:
    chosen = preferred(names, owners, kinds)
    rows: dict[str, list[int]] = {}
    for row in np.flatnonzero(chosen).tolist():
        rows.setdefault(owners[row], []).append(row)
    patients = sorted(rows)
    note = (
        f"{(~chosen).sum()} {what} were set aside, as normal tissue or for a better one of the same patient."
    )
    return Grouping(
        pd.Index(patients, dtype=object, name="patient_id"),
        [rows[patient] for patient in patients],
        frozenset(owners) - frozenset(rows),
        () if chosen.all() else (note,),
    )


def lined_up(reading: Reading, patients: pd.Index) -> View:
    """The view with one entry for each of `patients`, missing where its files do not have them."""
    view, rows = reading.view, reading.patients.get_indexer(patients)
    if isinstance(view, TableView):
        if reading.patients.equals(patients):
            return view
        values = np.full((len(rows), len(view.features)), np.nan, np.float32)
        values[rows >= 0] = view.values[rows[rows >= 0]]
        return dataclasses.replace(view, values=values)
    if isinstance(view, PatchView):
        return dataclasses.replace(view, paths=tuple(view.paths[row] if row >= 0 else () for row in rows))
    return EmbeddingView(tuple(view.files[row] if row >= 0 else () for row in rows), view.width)
