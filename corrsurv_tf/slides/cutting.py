"""One slide to its patches, its overview picture and its record."""

import collections
import concurrent.futures
import dataclasses
import hashlib
import itertools
import shutil
import threading
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np
import shapely

from corrsurv_tf.config.tiling import TilingSettings
from corrsurv_tf.errors import InputError, examples
from corrsurv_tf.outputs import digest
from corrsurv_tf.slides import annotations, records
from corrsurv_tf.slides.annotation_files import Drawing, read_drawing
from corrsurv_tf.slides.finding import SlideFile
from corrsurv_tf.slides.overview import overview_picture
from corrsurv_tf.slides.positions import Corner, corners
from corrsurv_tf.slides.records import Record
from corrsurv_tf.slides.slide import Box, Slide, open_slide
from corrsurv_tf.slides.tissue import Tissue

JPEG_QUALITY = 90
_TISSUE_SHARES = (0.6, 0.4, 0.15)
"""The least part of a patch that is tissue. A biopsy that fills no patch so far gets the next."""
_PATCHES_AT_ONCE = 256


@dataclasses.dataclass(frozen=True)
class Cutter:
    """Tiles slides into `output`. Several threads may each give it one, and they share the `readers`."""

    settings: TilingSettings
    output: Path
    readers: concurrent.futures.Executor
    on_patch: Callable[[], object]
    stop: threading.Event = dataclasses.field(default_factory=threading.Event)

    def tile(self, file: SlideFile) -> Record:
        records.record_path(self.output, file.name).unlink(missing_ok=True)
        (self.output / records.overview_path(file.name)).unlink(missing_ok=True)
        folder = self.output / records.PATCHES / file.name
        shutil.rmtree(folder, ignore_errors=True)
        try:
            with open_slide(file.path) as slide:
                record = self._tile(file, slide)
        except InputError as error:
            shutil.rmtree(folder, ignore_errors=True)
            return Record(file.name, note=str(error), failed=True)
        record.save(self.output)
        return record

    def _tile(self, file: SlideFile, slide: Slide) -> Record:
        settings, drawing = self.settings, _drawing(file)
        slide_mpp = slide.mpp or settings.slide_mpp
        if slide_mpp is None:
            raise InputError(
                f"{file.path}: states no resolution, or none that a microscope could have.\n"
                "Give its microns per pixel (about 0.25 at 40x, and 0.5 at 20x) with --slide_mpp, "
                "or in a study file as tiling: {slide_mpp: ...}"
            )
        extent = max(round(settings.size * settings.mpp / slide_mpp), 1)
        thumbnail = slide.thumbnail()
        tissue = Tissue(thumbnail, slide_mpp, extent)
        x, y, width, height = slide.bounds
        region = shapely.box(x, y, x + width, y + height)
        if drawing:
            drawn = annotations.region(drawing, settings.labels, settings.exclude)
            if x or y:
                drawn = annotations.placed(drawn, drawing.tool, slide.bounds, tissue.points())
            region = region.intersection(drawn)

        random = np.random.default_rng([settings.seed, zlib.crc32(file.name.encode(errors="replace"))])
        for share in _TISSUE_SHARES if settings.filters else (0,):
            candidates = corners(region, extent, partial(tissue.fills, extent=extent, share=share), random)
            faults = self._cut(candidates, partial(self._patch, file.name, slide, tissue, extent, share))
            kept = sorted(corner for corner, fault in faults.items() if not fault)
            if kept:
                break
        rejected = collections.Counter(filter(None, faults.values()))

        picture = overview_picture(thumbnail, region if drawing else None, faults, extent)
        _write_jpeg(self.output / records.overview_path(file.name), picture)
        if not kept:
            note = _why_none(settings, drawing, region, extent, rejected)
        elif slide_mpp > 1.1 * settings.mpp:
            note = f"its patches are enlarged from {slide_mpp:.3g} microns per pixel"
        else:
            note = "its patches are partly background" if 0 < share < _TISSUE_SHARES[0] else ""
        inputs = checksum(file, settings, assumed_mpp=None if slide.mpp else slide_mpp)
        return Record(file.name, kept, extent, slide_mpp, dict(rejected), note, inputs=inputs)

    def _cut(
        self, candidates: Iterator[Corner], patch: Callable[[Corner], str | None]
    ) -> dict[Corner, str | None]:
        """Each patch tried, with its fault. No more are read than are missing, so timing changes nothing."""
        faults: dict[Corner, str | None] = {}
        missing = self.settings.per_slide
        while batch := list(itertools.islice(candidates, min(missing, _PATCHES_AT_ONCE))):
            futures = [self.readers.submit(patch, corner) for corner in batch]
            concurrent.futures.wait(futures)  # even if one fails, the slide must stay open for the others
            found = [future.result() for future in futures]
            faults.update(zip(batch, found, strict=True))
            missing -= found.count(None)
        return faults

    def _patch(
        self, name: str, slide: Slide, tissue: Tissue, extent: int, share: float, corner: Corner
    ) -> str | None:
        if self.stop.is_set():
            raise concurrent.futures.CancelledError
        patch = slide.read(Box(*corner, extent, extent), self.settings.size, self.settings.size)
        fault = tissue.fault(patch, share) if self.settings.filters else None
        if not fault:
            _write_jpeg(self.output / records.patch_path(name, corner), patch)
            self.on_patch()
        return fault


def earlier_record(file: SlideFile, settings: TilingSettings, output: Path) -> Record | None:
    """The record of an earlier run on this slide, if nothing that it depends on has changed."""
    record = records.finished_record(output, file.name)
    current = record and record.inputs in (
        checksum(file, settings, mpp) for mpp in (None, settings.slide_mpp)
    )
    return record if current else None


def checksum(file: SlideFile, settings: TilingSettings, assumed_mpp: float | None) -> str:
    """Giving a resolution changes it only for the slides that need one."""
    status = file.path.stat()
    drawn = [hashlib.sha256(path.read_bytes()).hexdigest() for path in file.annotations]
    return digest(status.st_size, int(status.st_mtime), drawn, settings.drawing(), assumed_mpp)


def _drawing(file: SlideFile) -> Drawing | None:
    if len(file.annotations) > 1:
        raise InputError(
            f"{file.path}: has several annotation files ({examples(file.annotations)}). Keep one of them."
        )
    return read_drawing(file.annotations[0]) if file.annotations else None


def _why_none(
    settings: TilingSettings,
    drawing: Drawing | None,
    region: shapely.Geometry,
    extent: int,
    rejected: dict[str, int],
) -> str:
    if drawing and not drawing.outlines:
        return f"{drawing.path.name} outlines no region; points, lines and detected cells do not count"
    if drawing and annotations.region(drawing, settings.labels, settings.exclude).is_empty:
        labels = examples(annotations.labels_of(drawing)) or "only exclusions"
        return f"{drawing.path.name} has no region with a chosen label; it has {labels}"
    if drawing and region.area == 0:
        return f"the regions of {drawing.path.name} lie outside the slide; is it another slide's file?"
    anywhere = corners(region, extent, lambda xs, ys: np.ones((len(ys), len(xs))), np.random.default_rng(0))
    if not next(anywhere, None):
        place = "any annotated region" if drawing else "the slide"
        return f"a patch is {extent} of its pixels wide, and does not fit in {place}; try a smaller size"
    if rejected:
        why = "every patch was rejected: " + ", ".join(f"{n} for {fault}" for fault, n in rejected.items())
    else:
        why = "no tissue was found" + (" in the annotated regions" if drawing else "")
    return f"{why}; if that is wrong, as for a stain other than H&E, turn the filters off (--nofilters)"


def _write_jpeg(path: Path, pixels: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(imagecodecs.jpeg8_encode(pixels, level=JPEG_QUALITY))
