"""Where each patch of a view comes from, and where on its slide it lies."""

import h5py
import numpy as np
import pandas as pd
from scipy import spatial

from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.cohort.identifiers import matching
from corrsurv_tf.cohort.patches import read_patch_table
from corrsurv_tf.cohort.views import EmbeddingFile, EmbeddingView, PatchView
from corrsurv_tf.config.views import ViewSettings

PLACE = ["x", "y", "extent"]
COLUMNS = ["patient_id", "view", "path", "row", "slide", *PLACE, "unit"]
PIXELS = "pixel"


def locate(cohort: Cohort, name: str, settings: ViewSettings) -> pd.DataFrame:
    """A row for each patch of a view that somebody has, in order. What is not known is blank."""
    view = cohort.views[name]
    if isinstance(view, EmbeddingView):
        table = pd.concat([_embedded(file) for files in view.files for file in files], ignore_index=True)
    else:
        assert isinstance(view, PatchView) and settings.patches
        rules = None if settings.slides else matching(settings.id_pattern, settings.id_map)
        listed = read_patch_table(settings.patches, rules)
        paths = pd.Index([path for own in view.paths for path in own], name="path")
        table = listed.drop_duplicates("path").set_index("path").reindex(paths).reset_index()
        table = table.reindex(columns=["path", "slide", *PLACE]).assign(unit=PIXELS)
    owners = np.repeat(cohort.patients, view.counts)
    table = table.assign(patient_id=owners, view=name).reindex(columns=COLUMNS)
    unsized = table[table["extent"].isna()].dropna(subset=["x", "y"])
    for _, patches in unsized.groupby(["patient_id", "slide"]):
        table.loc[patches.index, "extent"] = _step(patches[["x", "y"]].to_numpy())
    return table.assign(
        path=table["path"].astype(str),
        row=table["row"].astype("Int64"),
        slide=table["slide"].where(table["slide"] != ""),
        unit=table["unit"].where(table["x"].notna()),
    )


def _embedded(file: EmbeddingFile) -> pd.DataFrame:
    table = pd.DataFrame({"path": file.path, "row": range(file.count), "slide": file.path.stem})
    with h5py.File(file.path) as opened:
        corners = opened.get("coords")
        if not isinstance(corners, h5py.Dataset) or corners.shape != (file.count, 2):
            return table
        # TRIDENT and CLAM count full-resolution pixels, and STAMP microns.
        microns = file.dataset == "feats"
        extent = float(corners.attrs.get("patch_size_level0", opened.attrs.get("tile_size_um", np.nan)))
        x, y = np.asarray(corners, float).T
        return table.assign(x=x, y=y, extent=extent, unit="micron" if microns else PIXELS)


def _step(corners: np.ndarray) -> float:
    """The usual distance between neighbours, which stands in for a patch's size where none is stated."""
    corners = np.unique(corners, axis=0)
    distances, _ = spatial.KDTree(corners).query(corners, k=[2], p=np.inf)
    return float(np.median(distances)) if len(corners) > 1 else np.nan
