"""`tile` as a whole process, beside a bare OpenSlide loop and histolab, on a 30,720-pixel slide."""

import itertools
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import tifffile

from corrsurv_tf.outputs import replacing
from tools.benchmarks.harness import PEERS, Row, peer_python, process, shared_data, verb

SIDE, TILE, MOSAIC, SLIDE_MPP = 30_720, 256, 4096, 0.25
SIZE, WORKERS, PYRAMID = 1024, 2, (1, 4, 16)
HISTOLAB = ("histolab==0.7.0", "openslide-bin")
SCRIPTS = Path(__file__).parent / "peers"


def slide(downsamples: tuple[int, ...]) -> Path:
    """An Aperio slide of JPEG tiles. One mosaic of real tissue is encoded once, and repeated."""
    path = PEERS / f"slide-{len(downsamples)}-levels.svs"
    if path.exists():
        return path
    region = tifffile.imread(shared_data() / "files/slides/TCGA-HT-8564-01Z-00-DX1.tif")
    mosaic = np.pad(region, [(0, MOSAIC - len(region))] * 2 + [(0, 0)], "symmetric")
    with replacing(path) as scratch, tifffile.TiffWriter(scratch) as tiff:
        for downsample in downsamples:
            level = cv2.resize(
                mosaic, None, fx=1 / downsample, fy=1 / downsample, interpolation=cv2.INTER_AREA
            )
            period, side = len(level) // TILE, SIDE // downsample
            squares = level.reshape(period, TILE, period, TILE, 3).swapaxes(1, 2).copy()
            tiles = [[imagecodecs.jpeg8_encode(square, level=80) for square in row] for row in squares]
            places = itertools.product(range(-(-side // TILE)), repeat=2)
            tiff.write(
                (tiles[row % period][column % period] for row, column in places),
                shape=(side, side, 3),
                dtype=np.uint8,
                tile=(TILE, TILE),
                compression="jpeg",
                photometric="ycbcr",
                description=f"Aperio Image Library\n{SIDE}x{SIDE}|AppMag = 40|MPP = {SLIDE_MPP}",
                metadata=None,
            )
    return path


def ours(path: Path, mpp: float, patches: int, workers: int = WORKERS) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as output:
        flags = {"size": SIZE, "mpp": mpp, "per_slide": patches, "workers": workers, "output": output}
        measured = verb("tile", "--slides", path, *(f"--{name}={value}" for name, value in flags.items()))
        assert len(list(Path(output).glob("patches/*/*.jpg"))) == patches
    return measured


def peer(python: Path | str, script: str, *arguments: object) -> tuple[float, int]:
    """A peer's seconds, and how many patches it wrote."""
    with tempfile.TemporaryDirectory() as output:
        seconds, _ = process(python, SCRIPTS / script, output, *arguments)
        return seconds, len(list(Path(output).glob("*.jpg")))


def run() -> Iterator[Row]:
    pyramid = slide(PYRAMID)
    for mpp, patches in ((SLIDE_MPP, 400), (2 * SLIDE_MPP, 200)):
        seconds, megabytes = ours(pyramid, mpp, patches)
        extent = round(SIZE * mpp / SLIDE_MPP)
        theirs, written = peer(sys.executable, "openslide_loop.py", pyramid, SIZE, extent, patches, WORKERS)
        assert written == patches
        work = f"tile, {patches} patches at {mpp} microns per pixel"
        yield Row(work, seconds, "OpenSlide loop", theirs, megabytes, f"{WORKERS} workers each")
    theirs, written = peer(peer_python("histolab", HISTOLAB), "histolab_tiler.py", pyramid, SIZE, 100)
    seconds, megabytes = ours(pyramid, SLIDE_MPP, written, workers=1)
    yield Row(f"tile, {written} patches", seconds, "histolab", theirs, megabytes, "one worker each")
    seconds, megabytes = ours(slide((1,)), 2 * SLIDE_MPP, 20)
    yield Row("tile, 20 patches of a slide with no pyramid", seconds, peak_mb=megabytes)
