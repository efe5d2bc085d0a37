"""From the name of a sample or slide to its patient, and which of a patient's samples or slides to use."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from corrsurv_tf.cohort.cells import key
from corrsurv_tf.cohort.files import read_frame
from corrsurv_tf.errors import InputError, examples
from corrsurv_tf.outputs import as_typed

PATIENT_COLUMNS = (
    *("patient_id", "bcr_patient_barcode", "cases_submitter_id", "case_submitter_id", "submitter_id"),
    *("patient", "patientid", "patient_identifier", "case_id", "case", "subject_id", "subject", "usubjid"),
)
SAMPLE_COLUMNS = (
    *("sample_id", "sample", "sampleid", "sample_identifier", "sample_name", "bcr_sample_barcode"),
    *("slide_id", "slide", "filename", "file_name", "barcode", "id"),
)
"""The usual names of identifier columns, as `cells.key` spells them, the surest first."""

_BARCODE = re.compile(
    r"TCGA[-._ ]?(?P<site>[A-Z\d]{2})[-._ ]?(?P<patient>[A-Z\d]{4})"
    r"(?:[-._ ](?P<sample>\d\d)[A-Z]?(?:[-._ ]\d\d[-._ ](?P<slide>DX|TS|BS|MS)[A-Z\d]?)?)?(?![A-Z\d])",
    re.IGNORECASE,
)
_PRIMARY, _NEW_PRIMARY, _RECURRENT, _NOT_TUMOUR = (1, 3, 9), (5,), (2, 4, 40), range(10, 30)
_FILE_ENDING = re.compile(r"(\.ome)?\.(svs|tiff?|ndpi|mrxs|scn|vms|vmu|bif|czi|dcm|h5|hdf5)$", re.IGNORECASE)


@dataclasses.dataclass(frozen=True)
class Matching:
    """Finds patients by the user's map, else their pattern, else a TCGA barcode, else the name as typed."""

    pattern: str | None = None
    """A regular expression. Its first group, or else its whole match, is the patient."""
    samples: Mapping[str, str] = dataclasses.field(default_factory=dict)
    """Sample or slide to patient."""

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
        return np.array([distinct[name] for name in names], object)

    def slide_patient(self, path: Path | str) -> str:
        """The patient of a slide, or of its embedding file, from the file's name."""
        return self.patient(slide_name(Path(path).name))


def matching(pattern: str | None = None, samples: Path | None = None) -> Matching:
    """`samples` is a table with a column of samples or slides, and a column of their patients."""
    return Matching(pattern, _read_map(samples) if samples else {})


def slide_name(file_name: str) -> str:
    """Without the ending of a slide or embedding file. Other dots are part of the name."""
    return _FILE_ENDING.sub("", file_name)


def is_barcode(name: str) -> bool:
    return bool(_BARCODE.match(name.strip()))


def is_normal(name: str) -> bool:
    """Whether a TCGA barcode is of normal tissue or of a control."""
    barcode = _BARCODE.match(name.strip())
    return bool(barcode and barcode["sample"] and int(barcode["sample"]) in _NOT_TUMOUR)


def preferred(names: Sequence[str], patients: Sequence[str]) -> np.ndarray:
    """bool [names]: each patient's best samples or slides, and never normal tissue.

    Primary tumour comes before recurrence and metastasis, then diagnostic slides before frozen ones.
    Names that are not TCGA barcodes say nothing of this, and are all kept.
    """
    ranks = [_rank(name) for name in names]
    best: dict[str, tuple[int, bool]] = {}
    for patient, rank in zip(patients, ranks, strict=True):
        best[patient] = min(rank, best.get(patient, rank))
    chosen = zip(names, patients, ranks, strict=True)
    return np.array([rank == best[patient] and not is_normal(name) for name, patient, rank in chosen], bool)


def identifier_column(names: Sequence[str], usual: Sequence[str]) -> int | None:
    """The position of the first of the `usual` identifier columns among `names`."""
    keys = [key(name) for name in names]
    return next((keys.index(name) for name in usual if name in keys), None)


def _rank(name: str) -> tuple[int, bool]:
    barcode = _BARCODE.match(name.strip())
    if not barcode or not barcode["sample"]:
        return 0, False
    code = int(barcode["sample"])
    kinds = (code in _PRIMARY, code in _NEW_PRIMARY, code in _RECURRENT, code not in _NOT_TUMOUR, True)
    return kinds.index(True), (barcode["slide"] or "DX").upper() != "DX"


def _read_map(path: Path) -> dict[str, str]:
    table = read_frame(path)
    names = list(table.columns)
    patient, sample = identifier_column(names, PATIENT_COLUMNS), identifier_column(names, SAMPLE_COLUMNS)
    if patient is not None and sample is None and len(names) == 2:
        sample = 1 - patient
    if patient is None or sample is None:
        raise InputError(
            f"{path}: a map needs the columns patient_id and sample_id (or slide_id), "
            f"and this has {examples(names)}. Rename its columns."
        )
    found: dict[str, str] = {}
    for name, owner in zip(table.iloc[:, sample], table.iloc[:, patient], strict=True):
        if name and owner and found.setdefault(slide_name(as_typed(name)), as_typed(owner)) != as_typed(owner):
            raise InputError(f'{path}: "{name}" is given to two patients. Keep one of its rows.')
    return found
