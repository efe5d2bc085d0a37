"""Each slide's patch risks, as a picture and as GeoJSON for QuPath."""

import dataclasses
import json
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from PIL import Image

from corrsurv_tf import outputs
from corrsurv_tf.explaining.positions import PIXELS, PLACE
from corrsurv_tf.progress import progress
from corrsurv_tf.reporting.drawing import BLUE, VERMILION, new_axes, report_style, save_picture

FOLDER = "heatmaps"
_COLOURS = LinearSegmentedColormap.from_list("risk", [BLUE, "#f7f0c8", VERMILION])
_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])

Backdrop = tuple[np.ndarray, tuple[int, int, int, int]]
"""A slide's RGB thumbnail, and the x, y, width and height of what it shows in full-resolution pixels."""
FindBackdrop = Callable[[str, str], Backdrop | None]
"""From a view's name and a slide's."""


@dataclasses.dataclass(frozen=True, eq=False)
class HeatMap:
    view: str
    patient: str
    slide: str
    patches: pd.DataFrame
    scale: ScalarMappable
    """One for all of a view's slides, so that their colours can be compared."""

    @property
    def name(self) -> str:
        """Safe as a file's name on any system, and in a command line."""
        given = self.slide if self.slide.startswith(self.patient) else f"{self.patient}_{self.slide}"
        safe = re.sub(r"^\W|[^\w.-]", "_", given, flags=re.ASCII)[:100]
        return safe if safe == self.slide else f"{safe}-{outputs.digest(self.patient, self.slide)[:8]}"

    @property
    def squares(self) -> np.ndarray:
        """[patches, 5, 2]: closed rings."""
        place = self.patches[PLACE].to_numpy(float)
        return place[:, None, :2] + _SQUARE * place[:, None, 2:]

    def draw(self, backdrop: Backdrop | None) -> Axes:
        squares = self.squares
        (left, top), (right, bottom) = squares.min(axis=(0, 1)), squares.max(axis=(0, 1))
        if backdrop:
            left, top, width, height = backdrop[1]
            right, bottom = left + width, top + height
        axes = new_axes("", "", height=np.clip(3.8 * (bottom - top) / (right - left), 2, 4.5) + 0.3)
        if backdrop:  # in grey, because the stain's pink would read as a risk
            grey = Image.fromarray(backdrop[0]).convert("L")
            axes.imshow(grey, cmap="gray", vmin=0, vmax=255, extent=(left, right, bottom, top))
        colours = self.scale.to_rgba(self.patches["risk"].to_numpy(float))
        # The edge keeps a patch visible where it is smaller than a pixel of the picture.
        drawn = PolyCollection(list(squares), facecolors=colours * (1, 1, 1, 0.75), edgecolors=colours)
        axes.add_collection(drawn).set(linewidth=0.6, rasterized=True)
        axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
        axes.set_axis_off()
        axes.figure.colorbar(self.scale, ax=axes, label="Risk of the patch", shrink=0.8, extend="both")
        return axes

    def geojson(self, backdrop: Backdrop | None) -> str:
        """QuPath counts from the corner of the scanned part, which some scanners set in a larger canvas."""
        risks = self.patches["risk"].to_numpy(float)
        squares = self.squares - (backdrop[1][:2] if backdrop else 0)
        colours = self.scale.to_rgba(risks, bytes=True)[:, :3]
        features = [
            {
                "type": "Feature",
                "geometry": {"type": "Polygon", "coordinates": [ring]},
                "properties": {"objectType": "tile", "color": colour, "measurements": {"risk": risk}},
            }
            for ring, colour, risk in zip(
                squares.tolist(), colours.tolist(), risks.round(5).tolist(), strict=True
            )
        ]
        return json.dumps({"type": "FeatureCollection", "features": features})


def heat_maps(patch_risks: pd.DataFrame) -> list[HeatMap]:
    """One for each slide whose patches have positions."""
    maps = []
    for view, patches in patch_risks.dropna(subset=["slide", *PLACE]).groupby("view", sort=False):
        scale = ScalarMappable(Normalize(*patches["risk"].quantile([0.02, 0.98])), _COLOURS)
        slides = patches.groupby(["patient_id", "slide"])
        maps += [HeatMap(view, patient, slide, own, scale) for (patient, slide), own in slides]
    return maps


@report_style()
def write_heat_maps(maps: list[HeatMap], find: FindBackdrop, output: Path, simulated: bool) -> None:
    for each in progress(maps, "Drawing heat maps", unit="slide"):
        backdrop, folder = find(each.view, each.slide), output / FOLDER / each.view
        save_picture(each.draw(backdrop), simulated, folder / f"{each.name}.jpg")
        if (each.patches["unit"] == PIXELS).all():
            outputs.write_text(folder / f"{each.name}.geojson", each.geojson(backdrop))
