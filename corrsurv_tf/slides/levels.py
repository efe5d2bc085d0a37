"""One level of a slide's pyramid, and the three ways of getting its pixels."""

import dataclasses
import math
import threading
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
import openslide
import tifffile
from PIL import Image

WHITE = 255
_LARGEST_STRIP = 2**22
_JPEG_REDUCTIONS = {
    1: 0,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
}
# Aperio's tiles hold RGB, which a JPEG decoder takes for YCbCr unless this marker says otherwise.
_RGB_MARKER = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"


@dataclasses.dataclass(frozen=True)
class Level:
    downsample: float
    read: Callable[[int, int, int, int], np.ndarray]
    """From x, y, width and height in this level's pixels to uint8 RGB, white where nothing was scanned."""


def openslide_levels(slide: openslide.OpenSlide) -> list[Level]:
    def read(level: int, downsample: float, x: int, y: int, width: int, height: int) -> np.ndarray:
        corner = round(x * downsample), round(y * downsample)
        return _on_white(slide.read_region(corner, level, (width, height)))

    return [Level(down, partial(read, level, down)) for level, down in enumerate(slide.level_downsamples)]


def image_levels(image: Image.Image) -> list[Level]:
    image.load()
    return [Level(1, lambda x, y, width, height: _on_white(image.crop((x, y, x + width, y + height))))]


def tiff_levels(tiff: tifffile.TiffFile) -> list[Level]:
    """Levels that decode the file's tiles directly, at several times OpenSlide's speed. Empty if unusual."""
    base = tiff.pages.first
    if not _is_plain_colour(base):
        return []
    levels, lock = [], threading.Lock()
    for page in [base, *(page for page in _other_pages(tiff) if _is_reduction(page, base))]:
        if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > tiff.filehandle.size:
            raise OSError("the file is cut short")
        downsample = base.imagewidth / page.imagewidth
        if abs(base.imagewidth / round(downsample) - page.imagewidth) <= 1:
            downsample = round(downsample)
        # A JPEG decoder can shrink as it decodes, which fills the gaps of a pyramid, or stands in for one.
        for shrink in _JPEG_REDUCTIONS if page.compression == tifffile.COMPRESSION.JPEG else [1]:
            if page.chunks[0] % shrink == page.chunks[1] % shrink == 0:
                levels.append((shrink, Level(downsample * shrink, _Tiles(page, shrink, lock).read)))
    return [level for _, level in sorted(levels, key=lambda pair: pair[0])]


def _other_pages(tiff: tifffile.TiffFile) -> list[tifffile.TiffPage]:
    """Where the smaller levels are: under the first page in OME-TIFF, and after it in other files."""
    return [page.aspage() for page in tiff.pages.first.pages or tiff.pages[1:]]


def _is_plain_colour(page: tifffile.TiffPage) -> bool:
    jpeg = page.compression == tifffile.COMPRESSION.JPEG
    rgb = page.photometric == tifffile.PHOTOMETRIC.RGB
    return (
        page.shape[2:] == (3,)
        and page.axes == "YXS"
        and page.dtype == np.uint8
        and (jpeg or (rgb and page.compression != tifffile.COMPRESSION.APERIO_JP2000_YCBC))
        and page.chunks[0] * page.chunks[1] <= _LARGEST_STRIP
    )


def _is_reduction(page: tifffile.TiffPage, base: tifffile.TiffPage) -> bool:
    """Whether `page` is `base` at a smaller size. A label or macro image, which can show a name, is not."""
    scale = page.imagewidth / base.imagewidth
    return (
        page.is_tiled
        and _is_plain_colour(page)
        and scale < 1
        and abs(base.imagelength * scale - page.imagelength) <= 1 + base.imagelength / base.imagewidth
        and not any(word in page.description.lower() for word in ("label", "macro"))
    )


class _Tiles:
    """The tiles, or strips, of one TIFF page, each decoded at 1/`shrink` of its size."""

    def __init__(self, page: tifffile.TiffPage, shrink: int, lock: threading.Lock) -> None:
        self._page, self._shrink, self._lock = page, shrink, lock
        self._height, self._width = (side // shrink for side in page.chunks[:2])
        self._rows, self._columns = page.chunked[:2]
        self._header = (page.jpegtables or b"\xff\xd8\xff\xd9")[:-2]
        if page.photometric == tifffile.PHOTOMETRIC.RGB:
            self._header += _RGB_MARKER

    def read(self, x: int, y: int, width: int, height: int) -> np.ndarray:
        pixels = np.full((height, width, 3), WHITE, np.uint8)
        for row in range(y // self._height, min(math.ceil((y + height) / self._height), self._rows)):
            for column in range(x // self._width, min(math.ceil((x + width) / self._width), self._columns)):
                tile = self._tile(row * self._columns + column)
                if tile is not None:
                    top, left = row * self._height - y, column * self._width - x
                    part = tile[max(-top, 0) : height - top, max(-left, 0) : width - left]
                    pixels[max(top, 0) :, max(left, 0) :][: part.shape[0], : part.shape[1]] = part
        return pixels

    def _tile(self, index: int) -> np.ndarray | None:
        page = self._page
        if not page.databytecounts[index]:
            return None
        with self._lock:
            page.parent.filehandle.seek(page.dataoffsets[index])
            data = page.parent.filehandle.read(page.databytecounts[index])
        if page.compression != tifffile.COMPRESSION.JPEG:
            return np.asarray(page.decode(data, index)[0])[0]
        stream = np.frombuffer(self._header + data[2:], np.uint8)
        tile = cv2.imdecode(stream, cv2.IMREAD_COLOR_RGB | _JPEG_REDUCTIONS[self._shrink])
        if tile is None:
            raise OSError("one of its tiles is not a JPEG image")
        return tile


def _on_white(image: Image.Image) -> np.ndarray:
    if not image.has_transparency_data:
        return np.asarray(image.convert("RGB"))
    image = image.convert("RGBA")
    white = Image.new("RGB", image.size, "white")
    white.paste(image, mask=image)
    return np.asarray(white)
