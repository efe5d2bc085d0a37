"""Patches to a table of features per patient."""

import dataclasses
import math
from pathlib import Path
from typing import cast

import pandas as pd

from corrsurv_tf import outputs
from corrsurv_tf.cohort.patches import read_patches
from corrsurv_tf.cohort.views import PatchView
from corrsurv_tf.errors import InputError
from corrsurv_tf.features.pretrained import embed
from corrsurv_tf.prepare import table_of
from corrsurv_tf.progress import log

CELLPROFILER = "cellprofiler"


def features(
    patches: Path,
    encoder: str = CELLPROFILER,
    output: Path | None = None,
    overwrite: bool = False,
    mpp: float | None = None,
) -> pd.DataFrame:
    """`patient_id`, then the mean of their patches' features. It is written to the CSV file `output`, if any.

    Args:
        patches: a `patches.csv`, or its folder.
        encoder: `cellprofiler`, or a pretrained model as `hf://owner/model` or a folder.
        mpp: the patches' microns per pixel, in place of what the list states.
    """
    measuring = encoder.lower() == CELLPROFILER
    if not (measuring or encoder.startswith("hf://") or Path(encoder).expanduser().is_dir()):
        raise InputError(
            f'There is no encoder "{encoder}". Give {CELLPROFILER}, hf://owner/model or a folder.'
        )
    if mpp is not None and not 0 < mpp < math.inf:
        raise InputError(f"--mpp {mpp:g}: microns per pixel are a positive number, such as 0.5.")
    if output and output.is_dir():
        raise InputError(f"{output}: the output of features is a file, such as {output / 'features.csv'}.")
    reading = read_patches(patches)
    for note in reading.notes:
        log.info(note)
    view = cast(PatchView, reading.view)
    view = dataclasses.replace(view, mpp=mpp or view.mpp)
    means = table_of(view if measuring else embed(view, encoder))
    table = pd.DataFrame(means.values, reading.patients.rename("patient_id"), means.features).reset_index()
    if output:
        outputs.claim_csv(output, table, overwrite)
    return table
