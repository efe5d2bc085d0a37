"""CellProfiler features of a tile beside cp_measure's own entry point, and of glioma's patches."""

import os
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import cp_measure
import numpy as np
from cp_measure.featurizer import featurize, make_featurizer_config
from PIL import Image

from corrsurv_tf.cohort.patches import read_patch_table
from corrsurv_tf.features.cellprofiler.measurements import measure_patch
from corrsurv_tf.features.cellprofiler.segmentation import grow_cells
from corrsurv_tf.features.cellprofiler.stains import separate
from tests.features import monuseg
from tools.benchmarks.harness import Row, median_seconds, shared_data, verb

MPP = 0.5
LESS_WORK = (
    "we call its functions, but skip granularity and colocalisation, and measure cells and texture coarser"
)
EVERY = 10
"""One glioma patch in this many is measured. Set it to 1 for the whole cohort."""


def run() -> Iterator[Row]:
    yield from one_tile()
    yield glioma()


def one_tile() -> Iterator[Row]:
    """Not the same work. We also find the objects, and cp_measure's defaults measure more of them."""
    rgb = np.tile(monuseg.image_at(shared_data(), MPP), (3, 3, 1))[:1024, :1024]
    tile = Image.fromarray(rgb)
    nuclei = monuseg.nuclei_of(tile, MPP)
    masks, stains = np.stack([nuclei, grow_cells(nuclei, MPP)]), np.clip(np.stack(separate(rgb)) / 2, 0, 1)

    def plain() -> None:
        config = make_featurizer_config(
            ["H", "E"], objects=["nuclei", "cells"], correlation_costes_params={"scale_max": 255}
        )
        with warnings.catch_warnings(action="ignore"):
            featurize(stains[None], masks[None], config)

    work = f"CellProfiler features of a 1024-pixel tile with {nuclei.max()} nuclei"
    seconds = median_seconds(lambda: measure_patch(tile, MPP), 3)
    dice, f1 = monuseg.dice_and_f1(shared_data(), 0.2525)
    cp_measure.set_accelerator(None)
    start = time.perf_counter()
    plain()
    note = f"{LESS_WORK}. MoNuSeg outlines: Dice {dice:.3f}, F1 {f1:.3f}"
    yield Row(work, seconds, "cp_measure as pip installs it", time.perf_counter() - start, note=note)
    cp_measure.set_accelerator("numba")
    yield Row(work, seconds, "cp_measure with numba", median_seconds(plain, 3), note=LESS_WORK)


def glioma() -> Row:
    every = read_patch_table(shared_data() / "cohorts" / "glioma" / "patches.csv")
    some = every[["patient_id", "path"]][::EVERY]
    with tempfile.TemporaryDirectory() as name, mock.patch.dict(os.environ, CORRSURV_CACHE=name):
        listed = Path(name) / "patches.csv"
        some.to_csv(listed, index=False)
        seconds, peak = verb("features", "--patches", listed, "--output", Path(name) / "features.csv")
    return Row(f"`features` of {len(some)} of glioma's {len(every):,} patches", seconds, peak_mb=peak)
