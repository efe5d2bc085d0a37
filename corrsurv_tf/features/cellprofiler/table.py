"""Measuring a cohort's patches on all cores, each once, and averaging them per patient."""

import importlib.metadata
import statistics
from pathlib import Path

import cv2
import joblib
import numpy as np
from PIL import Image

from corrsurv_tf.cohort.views import PatchView, TableView
from corrsurv_tf.errors import InputError, examples
from corrsurv_tf.features.cache import content_key, recipe_folder, unreadable
from corrsurv_tf.features.cellprofiler.measurements import COLUMNS, measure_patch
from corrsurv_tf.features.cellprofiler.segmentation import likely_resolution
from corrsurv_tf.features.cellprofiler.stains import separate
from corrsurv_tf.outputs import replacing
from corrsurv_tf.progress import log, progress

_RECIPE = 1
"""Raise this whenever a patch's row changes."""
_COARSEST_MPP = 4.0
_VOTERS, _VOTING_SIDE = 200, 512
_PATCHES_PER_WORKER = 16
"""Fewer patches are done sooner than a worker starts."""


def patient_table(view: PatchView) -> TableView:
    """The mean over each patient's patches. A patch is cached as soon as it is measured."""
    values = np.full((len(view.paths), len(COLUMNS)), np.nan, np.float32)
    patches = [path for paths in view.paths for path in paths]
    if patches:
        files = _measure(patches, view.size, resolution(view))
        for patient in np.flatnonzero(view.present):
            rows = np.ma.masked_invalid([np.load(files[path]) for path in view.paths[patient]])
            values[patient] = rows.mean(axis=0).filled(np.nan)
    empty = view.present & np.isnan(values[:, COLUMNS.index("Mean_Nuclei_AreaShape_Area")])
    if empty.any():
        log.warning(
            f"Found no nuclei for {empty.sum()} of {view.present.sum()} patients, whose measurements are "
            f"blank. Look at {examples((view.paths[patient][0] for patient in np.flatnonzero(empty)), 3)}."
        )
    return TableView(COLUMNS, values)


def resolution(view: PatchView) -> float:
    """The stated microns per pixel, or else the median of an estimate from each of a sample of the patients.

    One value must serve all: an estimate for each patient would shrink nuclei that really are large.
    """
    if view.mpp:
        return view.mpp
    firsts = [paths[0] for paths in view.paths if paths]
    votes = [
        likely_resolution(separate(np.asarray(_open(path, view.size))[:_VOTING_SIDE, :_VOTING_SIDE]))
        for path in firsts[:: 1 + len(firsts) // _VOTERS]
    ]
    mpp = statistics.median_high(votes)
    log.warning(
        f"The patches state no resolution. Their nuclei's size suggests about {mpp:g} microns per pixel, "
        f"in {votes.count(mpp)} of {len(votes)} patients tried.\n"
        "If you know it, give it in a column `mpp` of patches.csv, or to `features` as --mpp."
    )
    return mpp


def _measure(patches: list[Path], size: int, mpp: float) -> dict[Path, Path]:
    """The cache file that holds each patch's row."""
    if mpp > _COARSEST_MPP:
        raise InputError(
            f"{patches[0].parent}: at {mpp:g} microns per pixel the patches show no nuclei to measure.\n"
            "Tile at a finer resolution, such as 0.5."
        )
    folder = recipe_folder(
        "cellprofiler", _RECIPE, importlib.metadata.version("cp-measure"), size, float(mpp)
    )
    files = {path: folder / f"{content_key([path])}.npy" for path in patches}
    left = {file: path for path, file in files.items() if not file.exists()}
    if left:
        log.info(f"Measuring nuclei and cells in {len(left)} patches.")
        workers = min(joblib.cpu_count(), 1 + len(left) // _PATCHES_PER_WORKER)
        jobs = (joblib.delayed(_measure_into)(file, path, size, mpp) for file, path in left.items())
        done = joblib.Parallel(workers, return_as="generator_unordered")(jobs)
        for _ in progress(done, "Measuring", len(left), unit="patch"):
            pass
    return files


def _measure_into(file: Path, patch: Path, size: int, mpp: float) -> None:
    cv2.setNumThreads(1)  # the workers already fill the cores
    row = measure_patch(_open(patch, size), mpp)
    with replacing(file) as scratch:
        np.save(scratch, row)


def _open(patch: Path, size: int) -> Image.Image:
    try:
        with Image.open(patch, formats=("JPEG", "PNG")) as image:
            if image.size == (size, size):
                return image.convert("RGB")
    except (OSError, Image.DecompressionBombError):
        pass
    raise unreadable(patch, size)
