"""A picture of what was taken from each slide, and one page to skim them all."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import jinja2
import numpy as np
import shapely

from corrsurv_tf.config.tiling import TilingSettings
from corrsurv_tf.slides.finding import SlideFile
from corrsurv_tf.slides.positions import Corner
from corrsurv_tf.slides.records import Record, overview_path
from corrsurv_tf.slides.slide import Thumbnail

# Told apart by the colour-blind too, and none is a colour of H&E.
COLOURS = {"region": (0, 90, 220), "patch": (0, 0, 0), "rejected": (240, 150, 0)}


def overview_picture(
    thumbnail: Thumbnail, region: shapely.Geometry | None, faults: Mapping[Corner, str | None], extent: int
) -> np.ndarray:
    """The thumbnail with the annotated region, the patches, and those rejected, which are crossed out."""
    picture = thumbnail.pixels.copy()
    thickness = max(max(picture.shape) // 500, 1)

    def draw(lines: Sequence[np.ndarray], colour: str) -> None:
        placed = [np.rint(thumbnail.place(line)).astype(np.int32) for line in lines]
        cv2.polylines(picture, placed, True, COLOURS[colour], thickness)

    if region is not None:
        draw(
            [shapely.get_coordinates(ring) for ring in shapely.get_rings(shapely.get_parts(region))], "region"
        )
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * extent
    draw([square[[0, 1, 2, 3, 0, 2]] + corner for corner, fault in faults.items() if fault], "rejected")
    draw([square + corner for corner, fault in faults.items() if not fault], "patch")
    return picture


def cohort_page(slides: Sequence[tuple[SlideFile, Record]], settings: TilingSettings) -> str:
    """HTML that shows the pictures beside it, with the slides that need a look first."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    tiled = [(file, record) for file, record in slides if not (file.left_out or record.failed)]
    return environment.get_template("overview.html").render(
        settings=settings,
        colours=COLOURS,
        overview_path=overview_path,
        tiled=sorted(tiled, key=lambda pair: (bool(pair[1].corners), not pair[1].note)),
        failed=[record for _, record in slides if record.failed],
        left_out=[file for file, _ in slides if file.left_out],
        patches=sum(len(record.corners) for _, record in tiled),
        patients=len({file.patient for file, record in tiled if record.corners}),
    )
