"""From the name of a sample or slide to its patient, and which of a patient's samples or slides to use."""

import collections
import dataclasses
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from corrsurv_tf.cohort.cells import is_blank, key
from corrsurv_tf.cohort.sources import KIND_COLUMNS, PATIENT_COLUMNS, SAMPLE_COLUMNS, SUMMARY_ROWS
from corrsurv_tf.errors import InputError, examples
from corrsurv_tf.outputs import as_typed

if TYPE_CHECKING:
    from corrsurv_tf.cohort.files import Table

_BARCODE = re.compile(
    r"TCGA[-._ ]?(?P<site>[A-Z\d]{2})[-._ ]?(?P<patient>[A-Z\d]{4})"
    r"(?:[-._ ](?P<sample>\d\d)[A-Z]?(?:[-._ ]\d\d[-._ ](?P<slide>DX|TS|BS|MS)[A-Z\d]?)?)?(?![A-Z\d])",
    re.IGNORECASE,
)
_PRIMARY, _NEW_PRIMARY, _RECURRENT, _METASTASIS, _NAMED_NORMAL, _NORMAL = range(6)
_KIND_OF_CODE = {
    **dict.fromkeys((1, 3, 9), _PRIMARY),  # 03 and 09 are the primary samples of blood cancers
    5: _NEW_PRIMARY,
    **dict.fromkeys((2, 4, 40), _RECURRENT),
    **dict.fromkeys(range(10, 30), _NORMAL),
}
_KIND_OF_WORD = {
    r"(^|_)(normal|non_?tumou?r|non_?neoplastic|adjacent|healthy|control|nat(_|$))|^n$": _NORMAL,
    "metasta": _METASTASIS,
    "recurr|relaps": _RECURRENT,
}
_NORMAL_ENDING = re.compile(r"[-._ \d](n|nat|normal)[-._ ]?\d?$", re.IGNORECASE)
_ID_NAME = re.compile(
    r"(^|_)((p|pt|pat|case|subj|subject|study)?id|identifier)$|^(pat|pt|case|subj|study)\w*_(no|nr|num|number|code)$"
)
_FILE_ENDING = re.compile(r"(\.ome)?\.(svs|tiff?|ndpi|mrxs|scn|vms|vmu|bif|czi|dcm|h5|hdf5)$", re.IGNORECASE)


@dataclasses.dataclass(frozen=True)
class Matching:
    """Finds patients by the user's map, else their pattern, else a TCGA barcode, else the name as typed."""

    pattern: str | None = None
    """A regular expression. Its first group, or else its whole match, is the patient."""
    samples: Mapping[str, str] = dataclasses.field(default_factory=dict)
    """Sample or slide to patient."""
    kinds: Mapping[str, str] = dataclasses.field(default_factory=dict)
    """Sample to what the map calls it, such as "Primary Tumor"."""
    known: frozenset[str] = frozenset()
    """The clinical table's patients, whose letter case is the one to keep."""

    def patient(self, name: str) -> str:
        name = as_typed(name.strip())
        if self.samples and slide_name(name) in self.samples:
            name = self.samples[slide_name(name)]
        elif self.pattern and (found := re.search(self.pattern, name)):
            name = found[1 if found.re.groups else 0] or name
        barcode = _BARCODE.match(name)
        return f"TCGA-{barcode['site']}-{barcode['patient']}".upper() if barcode else name

    def patients(self, names: Sequence[str]) -> np.ndarray:
        """An object array with the patient of each name."""
        distinct = {name: self.patient(name) for name in set(names)}
        found = set(distinct.values())
        if not found <= self.known:
            unclaimed = self.known - found
            spellings = collections.Counter(map(str.casefold, self.known))
            sole = {name.casefold(): name for name in unclaimed if spellings[name.casefold()] == 1}
            for name, patient in distinct.items():
                distinct[name] = patient if patient in self.known else sole.get(patient.casefold(), patient)
        return np.array([distinct[name] for name in names], object)


def matching(pattern: str | None = None, samples: Path | None = None, known: Iterable[str] = ()) -> Matching:
    """`samples` is a table with a column of samples or slides, and a column of their patients."""
    owners, kinds = _read_map(samples) if samples else ({}, {})
    return Matching(pattern, owners, kinds, frozenset(known))


def slide_name(file_name: str) -> str:
    """Without the ending of a slide or embedding file. Other dots are part of the name."""
    return _FILE_ENDING.sub("", file_name)


def is_barcode(name: str) -> bool:
    return bool(_BARCODE.match(name.strip()))


def is_normal(name: str) -> bool:
    """Whether a TCGA barcode is of normal tissue or of a control."""
    return _rank(name, "")[0] == _NORMAL


def preferred(names: Sequence[str], patients: Sequence[str], kinds: Sequence[str] = ()) -> np.ndarray:
    """bool [names]: each patient's best samples or slides, and never normal tissue.

    Primary tumour comes before recurrence and metastasis, then diagnostic slides before frozen ones.
    A TCGA barcode says which it is. For other names `kinds` may. A name such as `P7_N` only suggests
    normal tissue, so it gives way to the patient's others, and is used if there are none.
    """
    ranks = [_rank(name, kind) for name, kind in zip(names, kinds or [""] * len(names), strict=True)]
    best: dict[str, tuple[int, bool]] = {}
    for patient, rank in zip(patients, ranks, strict=True):
        best[patient] = min(rank, best.get(patient, rank))
    return np.array([r == best[p] and r[0] != _NORMAL for p, r in zip(patients, ranks, strict=True)], bool)


def sample_kinds(table: "Table") -> list[str]:
    """What a table with a row per sample calls each, or nothing if it has no such column."""
    return [" ".join(words) for words in zip(*map(table.column, table.find_all(*KIND_COLUMNS)), strict=True)]


def likely_id_columns(table: "Table") -> list[int]:
    """Where no column has a known name for identifiers, the ones that may hold them, the likeliest first.

    Row numbers come last, because they would match numbered patients by chance.
    """
    named = [position for position, name in enumerate(table.names[:30]) if _ID_NAME.search(key(name))]
    likely = [position for position in named if len(set(table.column(position))) > len(table.rows) / 2]
    if table.names[0]:
        return likely
    return [*likely, 0] if table.is_numbered else [0, *likely]


def patient_rows(table: "Table", column: int) -> "Table":
    """Without the rows that are no one's: units, further header rows, and totals below the data."""
    names = table.column(column)
    while names and (is_blank(names[-1]) or key(names[-1]) in SUMMARY_ROWS):
        names.pop()
    heading = re.compile(rf"{re.escape(table.names[column])}$|CDE_ID:")  # BCR Biotab has three header rows
    return table.take([row for row, name in enumerate(names) if not (is_blank(name) or heading.match(name))])


def _rank(name: str, kind: str) -> tuple[int, bool]:
    barcode = _BARCODE.match(name.strip())
    if barcode and barcode["sample"]:
        frozen = (barcode["slide"] or "DX").upper() != "DX"
        return _KIND_OF_CODE.get(int(barcode["sample"]), _METASTASIS), frozen
    found = (rank for word, rank in _KIND_OF_WORD.items() if kind and re.search(word, key(kind)))
    return next(found, _NAMED_NORMAL if _NORMAL_ENDING.search(slide_name(name)) else _PRIMARY), False


def _read_map(path: Path) -> tuple[dict[str, str], dict[str, str]]:
    from corrsurv_tf.cohort.files import (
        read_table,  # it imports pandas, which `tile` otherwise starts without
    )

    table = read_table(path)
    patient, sample = table.find(*PATIENT_COLUMNS), table.find(*SAMPLE_COLUMNS)
    if patient is not None and sample is None and len(table.names) == 2:
        sample = 1 - patient
    if patient is None or sample is None:
        raise InputError(
            f"{path}: a map needs the columns patient_id and sample_id (or slide_id), "
            f"and this has {examples(table.names)}. Rename its columns."
        )
    names = [slide_name(as_typed(name)) for name in table.column(sample)]
    owners: dict[str, str] = {}
    for name, owner in zip(names, map(as_typed, table.column(patient)), strict=True):
        if name and owner and owners.setdefault(name, owner) != owner:
            raise InputError(f'{path}: "{name}" is given to two patients. Keep one of its rows.')
    return owners, dict(zip(names, sample_kinds(table), strict=False))
