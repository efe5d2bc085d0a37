"""A `patches.csv` as a view. Only the images' headers are read."""

import os
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from corrsurv_tf.cohort.cells import key
from corrsurv_tf.cohort.files import read_table
from corrsurv_tf.cohort.identifiers import Matching, patient_rows
from corrsurv_tf.cohort.readings import Reading, group
from corrsurv_tf.cohort.sources import ID_COLUMNS
from corrsurv_tf.cohort.views import PatchView
from corrsurv_tf.errors import InputError, examples
from corrsurv_tf.outputs import as_typed, digest
from corrsurv_tf.progress import progress

MPP_TOLERANCE = 0.1
"""Resolutions within this fraction of each other are the same, as scanners at one magnification are."""
_END = 4096  # the bytes at each end of a patch that its checksum covers


def read_patch_table(path: Path, matching: Matching | None = None) -> pd.DataFrame:
    """One row per patch to use: `patient_id`, `path` (an absolute Path), and the file's other columns.

    `x`, `y`, `extent` and `mpp` are numbers, and the rest is text.
    """
    frame, names = _listed(path, matching or Matching())
    rows = group(names, list(frame["patient_id"])).rows
    return frame.iloc[sorted(row for own in rows for row in own)].reset_index(drop=True)


def read_patches(path: Path, matching: Matching | None = None) -> Reading:
    frame, names = _listed(path, matching or Matching())
    grouping = group(names, list(frame["patient_id"]), what="patches")
    used = frame.iloc[[row for rows in grouping.rows for row in rows]]
    if used.empty:
        raise InputError(f"{path}: lists no patch of a tumour. Check that it is the right file.")
    if lost := [file for file in used["path"] if not file.is_file()]:
        raise InputError(
            f"{path}: {len(lost)} of its {len(used)} patches are missing: {examples(lost, 3)}.\n"
            "Paths are relative to this file. Restore the patches, or remove their rows."
        )
    headers = pd.DataFrame(
        [_header(file) for file in progress(used["path"], "Checking patches", unit="patch")],
        used["path"],
        ["width", "height", "checksum"],
    )
    size = int(headers["width"].mode()[0])
    odd = headers[(headers["width"] != size) | (headers["height"] != size)]
    if len(odd):
        sizes = examples((f"{file} is {w} x {h}" for file, w, h, _ in odd.itertuples()), 3)
        raise InputError(
            f"{path}: patches must be square and of one size, here {size} pixels, but {sizes}.\n"
            "Make them again, or remove their rows."
        )
    files = list(frame["path"])
    view = PatchView(
        tuple(tuple(files[row] for row in rows) for rows in grouping.rows), size, _mpp(path, used)
    )
    checksum = digest(list(used["patient_id"]), headers["checksum"].tolist(), view.mpp)
    return Reading(path, grouping.patients, view, checksum, grouping.notes, grouping.only_normal)


def _listed(path: Path, matching: Matching) -> tuple[pd.DataFrame, list[str]]:
    """Every patch, and for each the name that says most about its sample: its slide's, or its patient's."""
    table = read_table(path / "patches.csv" if path.is_dir() else path)
    found, files = table.find(*ID_COLUMNS), table.require("path")
    owner = table.require("patient_id") if found is None else found
    table = patient_rows(table, owner)
    frame = table.frame(range(len(table.names))).map(as_typed)
    frame.columns = [
        {owner: "patient_id", files: "path"}.get(j, key(name)) for j, name in enumerate(table.names)
    ]
    frame = frame.loc[:, (frame.columns != "") & ~frame.columns.duplicated()]
    frame = frame.drop_duplicates(["patient_id", "path"]).copy()
    names = [Path(name).name for name in frame.get("slide", frame["patient_id"])]
    folder = table.path.resolve().parent
    frame["patient_id"] = matching.patients(list(frame["patient_id"]))
    frame["path"] = [folder / file.replace("\\", "/") for file in frame["path"]]
    for column in {"x", "y", "extent", "mpp"}.intersection(frame.columns):
        frame[column] = table.notation.numbers(list(frame[column]))[0]
    return frame, names


def _header(path: Path) -> tuple[int, int, int]:
    from PIL import Image

    with path.open("rb") as file:
        start = file.read(_END)
        length = file.seek(0, os.SEEK_END)
        file.seek(max(0, length - _END))
        checksum = zlib.crc32(file.read() + start, length)
        try:
            return *Image.open(file, formats=["JPEG", "PNG"]).size, checksum
        except (OSError, Image.DecompressionBombError):
            raise InputError(f"{path}: not a JPEG or PNG patch. Make it again, or remove its row.") from None


def _mpp(path: Path, patches: pd.DataFrame) -> float | None:
    stated = patches["mpp"].dropna().to_numpy() if "mpp" in patches else np.empty(0)
    if not len(stated):
        return None
    if stated.min() <= 0 or stated.max() > stated.min() * (1 + MPP_TOLERANCE):
        raise InputError(
            f'{path}, column "mpp": the patches range from {stated.min():g} to {stated.max():g} microns per '
            "pixel. Tile all the slides at one resolution."
        )
    return float(np.median(stated))
