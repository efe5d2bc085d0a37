"""Slides and annotations that the tests make."""

import functools
import json

import cv2
import numpy as np
import pandas as pd
import shapely
import tifffile
from PIL import Image

from corrsurv_tf.cli.main import main

GLASS = (243, 243, 243)


@functools.cache
def tissue(side=768, seed=0):
    """Pink fibres with purple nuclei, at about 0.5 microns per pixel."""
    random = np.random.default_rng(seed)
    grain = cv2.GaussianBlur(random.normal(size=(side, side)), (0, 0), 1.2)[..., None]
    pixels = np.clip((222, 145, 190) + grain * (50, 90, 60), 0, 255).astype(np.uint8)
    for x, y in random.integers(side, size=(side**2 // 1500, 2)).tolist():
        cv2.circle(pixels, (x, y), 6, (90, 50, 135), -1)
    pixels.flags.writeable = False
    return pixels


def glass(side=768, colour=GLASS):
    noise = np.random.default_rng(0).integers(-1, 2, (side, side, 1))
    return (colour + noise).astype(np.uint8)


def write_slide(path, pixels=None, mpp=0.5, downsamples=(1, 4), **options):
    """An Aperio slide if its name ends in .svs, and otherwise a generic tiled TIFF."""
    pixels = tissue() if pixels is None else pixels
    options = {"compression": "jpeg", "tile": (128, 128), "photometric": "rgb", "metadata": None} | options
    if path.suffix == ".svs":
        options["description"] = "Aperio Image Library\nmade" + (f"|MPP = {mpp}" if mpp else "")
    elif mpp:
        options |= {"resolution": (1e4 / mpp, 1e4 / mpp), "resolutionunit": "centimeter"}
    path.parent.mkdir(parents=True, exist_ok=True)
    with tifffile.TiffWriter(path) as tiff:
        for down in downsamples:
            level = cv2.resize(pixels, None, fx=1 / down, fy=1 / down, interpolation=cv2.INTER_AREA)
            tiff.write(level, subfiletype=int(down > 1), **options)
    return path


def write_offset_slide(path, pixels, x, y):
    """A Leica slide. As with MIRAX, OpenSlide sets its scan at (x, y) in a larger, transparent canvas."""
    side, nanometres = len(pixels), 500
    canvas = (side + max(x, y) + 512) * nanometres
    description = f"""<?xml version="1.0"?>
    <scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">
    <collection sizeX="{canvas}" sizeY="{canvas}"><image>
      <pixels sizeX="{side}" sizeY="{side}"><dimension sizeX="{side}" sizeY="{side}" r="0" ifd="0"/></pixels>
      <view sizeX="{side * nanometres}" sizeY="{side * nanometres}"
        offsetX="{x * nanometres}" offsetY="{y * nanometres}"/>
      <scanSettings><objectiveSettings><objective>20</objective></objectiveSettings><illuminationSettings>
      <illuminationSource>brightfield</illuminationSource></illuminationSettings></scanSettings>
    </image></collection></scn>"""
    return write_slide(path, pixels, downsamples=[1], description=description)


def write_geojson(path, *shapes):
    """As QuPath exports (label, geometry) pairs."""
    features = [
        {
            "type": "Feature",
            "geometry": shapely.geometry.mapping(geometry),
            "properties": {"objectType": "annotation"}
            | ({"classification": {"name": label}} if label else {}),
        }
        for label, geometry in shapes
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def write_asap(path, *shapes):
    annotations = "".join(
        f'<Annotation Type="Polygon" PartOfGroup="{group}"><Coordinates>'
        + "".join(
            f'<Coordinate Order="{i}" X="{x}" Y="{y}"/>' for i, (x, y) in enumerate(shape.exterior.coords)
        )
        + "</Coordinates></Annotation>"
        for group, shape in shapes
    )
    path.write_text(f"<ASAP_Annotations><Annotations>{annotations}</Annotations></ASAP_Annotations>")
    return path


def run_tile(slides, output, *flags):
    """The status of the verb, with 128-pixel patches and as many as fit, unless `flags` say otherwise."""
    fixed = ["tile", "--slides", slides, "--output", output, "--size=128", "--per_slide=999", "--workers=2"]
    return main([str(flag) for flag in [*fixed, *flags]])


def tiled(slides, output, *flags):
    """The patches.csv of a run that must succeed."""
    assert run_tile(slides, output, *flags) == 0
    return pd.read_csv(output / "patches.csv", dtype={"patient_id": str})


def squares(table):
    return shapely.box(table.x, table.y, table.x + table.extent, table.y + table.extent)


def picture(path):
    with Image.open(path) as image:
        return np.asarray(image).astype(float)
