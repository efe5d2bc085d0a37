"""From a drawing to the one region that patches may come from."""

import contextlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import shapely
from shapely.affinity import translate

from corrsurv_tf.errors import InputError, examples, suggestion
from corrsurv_tf.progress import log
from corrsurv_tf.slides.annotation_files import Drawing, Outline, is_automatic, read_drawing
from corrsurv_tf.slides.slide import Box


def labels_of(drawing: Drawing, exclude: Sequence[str] = ()) -> list[str]:
    """The labels to choose from, without those of holes and exclusions."""
    kept = (o for o in drawing.outlines if not (o.hole or o.exclusion or _is_among(o, exclude)))
    return _distinct(outline.names[0] for outline in kept)


def check_labels(paths: Sequence[Path], labels: Sequence[str], exclude: Sequence[str]) -> None:
    """Stops before any slide is tiled if labels must be chosen, or if no file has those that were."""
    offered: list[str] = []
    unseen = [*labels, *exclude]
    for path in paths:
        drawing = Drawing(path, "", [])
        with contextlib.suppress(InputError):  # a damaged file is reported with its slide
            drawing = read_drawing(path)
        own = labels_of(drawing, exclude)
        if not labels and len(own) > 1:
            raise _which(f"{path}: has", own)
        offered = _distinct([*offered, *own])
        unseen = [label for label in unseen if not any(_is_among(o, [label]) for o in drawing.outlines)]
        if labels and not unseen:
            return
    if not labels and len(meant := [label for label in offered if not is_automatic(label)]) > 1:
        raise _which(f"{paths[0].parent}: its annotation files have", meant)
    for label in unseen if offered else ():
        message = f'{paths[0].parent}: no annotation has the label "{label}". {suggestion(label, offered)}'
        if label in labels and set(labels) <= set(unseen):
            raise InputError(message)
        log.warning(message)


def region(drawing: Drawing, labels: Sequence[str] = (), exclude: Sequence[str] = ()) -> shapely.Geometry:
    """The outlines with one of `labels` (or all), less their holes, exclusions, and those in `exclude`."""
    drawn = [outline for outline in drawing.outlines if not outline.hole]
    excluded = {o: None for o in drawn if _is_among(o, exclude) or (o.exclusion and not _is_among(o, labels))}
    chosen = [o for o in drawn if o not in excluded and (not labels or _is_among(o, labels))]
    # A layer of nothing but holes was meant for the other layers.
    layers = {outline.layer for outline in drawn}
    parts = []
    for layer in sorted({outline.layer for outline in chosen}):
        holes = [o for o in drawing.outlines if o.hole and (o.layer == layer or o.layer not in layers)]
        areas = [outline.geometry for outline in chosen if outline.layer == layer]
        parts += _less(areas, [outline.geometry for outline in [*holes, *excluded]])
    return shapely.union_all(parts)


def placed(area: shapely.Geometry, tool: str, bounds: Box, tissue: np.ndarray) -> shapely.Geometry:
    """`area` in the slide's own coordinates, on a slide whose scan is offset by `bounds`.

    QuPath counts from the corner of the scan, HALO from the corner of its tile, and the others from that of
    the canvas. Converters keep either origin, so the other is taken if it covers far more `tissue` points.
    """
    corner = np.array(bounds[:2])
    if tool == "HALO":
        corner -= corner % 256
    moved = translate(area, *corner)
    usual, other = (moved, area) if tool in ("GeoJSON", "HALO") else (area, moved)
    covered = [shapely.contains_xy(candidate, tissue).sum() for candidate in (usual, other)]
    return other if covered[1] > 2 * covered[0] else usual


def _less(areas: list[shapely.Geometry], holes: list[shapely.Geometry]) -> list[shapely.Geometry]:
    """Each area less the holes. An island, drawn inside a hole of a larger area, stays."""
    cuts, whole = shapely.STRtree(holes), shapely.STRtree(areas)
    parts = []
    for area in areas:
        touching = cuts.geometries[cuts.query(area, "intersects")]
        around = [h.area > area.area and h.contains(area) and len(whole.query(h, "within")) for h in touching]
        parts.append(area.difference(shapely.union_all(touching[~np.array(around, bool)])))
    return parts


def _which(place: str, labels: list[str]) -> InputError:
    likely = next((label for label in labels if "tumor" in _spelling(label)), labels[0])
    return InputError(
        f"{place} several labels: {examples(labels, most=20)}.\n"
        f'Say which to draw patches from, for example --labels "{likely}", '
        f'or in a study file tiling: {{labels: ["{likely}"]}}'
    )


def _is_among(outline: Outline, labels: Sequence[str]) -> bool:
    return not set(map(_spelling, outline.names)).isdisjoint(map(_spelling, labels))


def _distinct(labels: Iterable[str]) -> list[str]:
    return list({_spelling(label): label for label in labels}.values())


def _spelling(label: str) -> str:
    return " ".join(label.casefold().replace("tumour", "tumor").split()).rstrip("*")
