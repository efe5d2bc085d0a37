"""The outlines in a GeoJSON, Aperio ImageScope, HALO, ASAP or Slideflow file, as they were drawn."""

import collections
import dataclasses
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import shapely
from defusedxml import ElementTree
from shapely.affinity import scale

from corrsurv_tf.cohort.cells import is_blank, key
from corrsurv_tf.config.encoding import encoding_of
from corrsurv_tf.errors import InputError

SUFFIXES = (".geojson", ".json", ".xml", ".annotations", ".csv")
UNLABELLED = "unlabelled"
_AUTOMATIC = re.compile(rf"{UNLABELLED}|none|layer ?\d+", re.IGNORECASE)
_NOT_REGIONS = re.compile("cell|detection|tile", re.IGNORECASE)
# ASAP cannot draw a hole, so its users put holes in a group of their own. "_2" is CAMELYON's.
_ASAP_HOLES = ("negative", "normal", "_2")
_LABEL_KEYS = ("classification", "label", "labelname", "class", "classname", "category", "tissuetype")
_EXCLUSIONS = ("ignore", "exclude", "excluded", "exclusion")


@dataclasses.dataclass(frozen=True, eq=False)
class Outline:
    geometry: shapely.Geometry
    names: tuple[str, ...]
    """Its label, then any other name by which it can be chosen."""
    hole: bool = False
    """It is cut out of the outlines of its `layer`."""
    exclusion: bool = False
    """It is cut out of all outlines, unless it is asked for by name."""
    layer: int = 0


@dataclasses.dataclass(frozen=True)
class Drawing:
    path: Path
    tool: str
    outlines: list[Outline]


def read_drawing(path: Path) -> Drawing:
    """The file's areas. Points, rulers, arrows and detected cells are passed over."""
    try:
        if path.suffix.lower() in (".geojson", ".json"):
            tool, outlines = "GeoJSON", _geojson(json.loads(_text(path)))
        elif path.suffix.lower() in (".xml", ".annotations"):
            tool, outlines = _xml(ElementTree.fromstring(_text(path)))
        else:
            tool, outlines = "Slideflow", _slideflow(path)
        return Drawing(path, tool, [outline for outline in outlines if outline.geometry.area > 0])
    except InputError:
        raise
    except (
        OSError,
        ValueError,
        SyntaxError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
    ) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path}: cannot be read as annotations ({reason}).\n"
            "Export it again as GeoJSON, as ImageScope, ASAP or HALO XML, or as Slideflow CSV."
        ) from error


def is_automatic(label: str) -> bool:
    """Whether a label was given by the drawing tool, and so says nothing of the tissue."""
    return bool(_AUTOMATIC.fullmatch(label))


def _text(path: Path) -> str:
    content = path.read_bytes()
    return content.decode(encoding_of(content)).lstrip("\ufeff \t\r\n")


def _outline(geometry: shapely.Geometry, *names: Any, **kind: Any) -> Outline:
    given = [str(name).strip() for name in names if name is not None and str(name).strip()]
    ordered = tuple(sorted(given, key=is_automatic)) or (UNLABELLED,)
    kind["exclusion"] = kind.get("exclusion") or key(ordered[0]) in _EXCLUSIONS
    return Outline(geometry, ordered, **kind)


def _polygon(points: Sequence[Sequence[float]]) -> shapely.Geometry:
    """All that a freehand outline encloses, even if it crosses itself or was left open."""
    if len(points) < 3:
        return shapely.Polygon()
    corners = np.array([point[:2] for point in points], float)
    if not np.isfinite(corners).all():
        raise ValueError("a coordinate is blank or is not a number")
    return shapely.make_valid(shapely.Polygon(corners), method="structure", keep_collapsed=False)


def _geojson(item: Any) -> Iterator[Outline]:
    if isinstance(item, list) or "features" in item:
        for feature in item if isinstance(item, list) else item["features"]:
            yield from _geojson(feature)
        return
    properties = {key(name).replace("_", ""): value for name, value in (item.get("properties") or {}).items()}
    kind = properties.get("objecttype") or ""
    old_kind = re.fullmatch(r"Path(\w+)Object", str(item.get("id")))  # QuPath before 0.3
    if _NOT_REGIONS.fullmatch(old_kind[1] if old_kind else kind):
        return
    # In QuPath, "name" is one outline's own, and "Tumor: Positive" is a kind of Tumor.
    labels = [
        _label(properties.get(name)) for name in (*_LABEL_KEYS, *([] if kind or old_kind else ["name"]))
    ]
    label = next((label for label in labels if label not in (None, "")), UNLABELLED)
    outline = _outline(_geojson_area(item.get("geometry", item)), label)
    others = [str(name) for name in (str(label).partition(":")[0], properties.get("name")) if name]
    yield dataclasses.replace(outline, names=(*outline.names, *others))


def _label(value: Any) -> Any:
    if isinstance(value, dict):
        return value.get("name") or value.get("value") or ": ".join(value.get("names", []))
    return value


def _geojson_area(geometry: dict[str, Any] | None) -> shapely.Geometry:
    match geometry and geometry["type"], geometry:
        case "Polygon", {"coordinates": [shell, *holes]}:
            return _polygon(shell).difference(shapely.union_all([_polygon(hole) for hole in holes]))
        case "MultiPolygon", {"coordinates": polygons}:
            return shapely.union_all([_geojson_area({"type": "Polygon", "coordinates": p}) for p in polygons])
        case "GeometryCollection", {"geometries": parts}:
            return shapely.union_all([_geojson_area(part) for part in parts])
        case "LineString", {"coordinates": [first, *_, last] as points} if first == last:
            return _polygon(points)
    return shapely.Polygon()


def _xml(root: Element) -> tuple[str, Iterator[Outline]]:
    if root.tag == "ASAP_Annotations":
        return "ASAP", _asap(root)
    if root.tag != "Annotations":
        raise ValueError(f"it starts with <{root.tag}>")
    return "ImageScope" if root.find(".//V") is None else "HALO", _layers(root)


def _points(elements: Iterable[Element]) -> list[list[float]]:
    # ASAP writes numbers in the computer's own locale.
    return [[float(element.attrib[axis].replace(",", ".")) for axis in "XY"] for element in elements]


def _asap(root: Element) -> Iterator[Outline]:
    parents = {group.get("Name"): group.get("PartOfGroup") for group in root.iter("Group")}
    for annotation in root.iter("Annotation"):
        if annotation.get("Type") not in ("Dot", "PointSet", "Measurement"):
            group = annotation.get("PartOfGroup", "None")
            corners = sorted(annotation.iter("Coordinate"), key=lambda corner: int(corner.get("Order", 0)))
            names = [name for name in (group, parents.get(group)) if name != "None"]
            yield _outline(_polygon(_points(corners)), *names, exclusion=group.lower() in _ASAP_HOLES)


def _layers(root: Element) -> Iterator[Outline]:
    """ImageScope's format, of which HALO's is a dialect."""
    for index, layer in enumerate(root.iter("Annotation"), 1):
        names = layer.get("Name"), _attribute(layer)
        for region in layer.iter("Region"):
            points = _points(itertools.chain(region.iter("Vertex"), region.iter("V")))
            yield _outline(
                _region_area(region.get("Type", ""), points),
                *names,
                _attribute(region),
                region.get("Text"),
                f"Layer {layer.get('Id', index)}",
                hole=region.get("NegativeROA", "0").lower() in ("1", "true"),
                layer=index,
            )


def _attribute(element: Element) -> str | None:
    """ImageScope's users type a label as an attribute's value, or over its name."""
    attribute = element.find("Attributes/Attribute")
    if attribute is None:
        return None
    name = attribute.get("Name", "")
    return attribute.get("Value") or (None if name == "Description" or name.isdigit() else name)


def _region_area(kind: str, points: list[list[float]]) -> shapely.Geometry:
    if kind in ("3", "4", "Ruler", "Pin", "Arrow"):
        return shapely.Polygon()
    if len(points) == 2 and kind in ("1", "Rectangle", "2", "Ellipse"):  # opposite corners
        (width, height), centre = np.ptp(points, axis=0), shapely.Point(np.mean(points, axis=0))
        unit = centre.buffer(0.5, quad_segs=64, cap_style="round" if kind in ("2", "Ellipse") else "square")
        return scale(unit, width, height, origin=centre)
    return _polygon(points)


def _slideflow(path: Path) -> Iterator[Outline]:
    from corrsurv_tf.cohort.files import (
        read_table,  # it imports pandas, which `tile` otherwise starts without
    )

    table = read_table(path)
    names, xs, ys = (table.column(table.require(column)) for column in ("roi_name", "x_base", "y_base"))
    label = table.find("label")
    row_labels = [""] * len(names) if label is None else table.column(label)
    points = np.column_stack([table.notation.numbers(xs)[0], table.notation.numbers(ys)[0]])
    drawn = collections.defaultdict(list)
    for name, point in zip(names, points, strict=True):
        drawn[name].append(point)
    named = {name: text for name, text in zip(names, row_labels, strict=True) if not is_blank(text)}
    outlines = [_outline(_polygon(corners), named.get(name)) for name, corners in drawn.items()]
    # Slideflow saves a hole as one more outline with the same label.
    tree = shapely.STRtree([outline.geometry for outline in outlines])
    labels = list(dict.fromkeys(outline.names for outline in outlines))
    for outline in outlines:
        around = [outlines[index] for index in tree.query(outline.geometry, "within")]
        depth = sum(o.names == outline.names and o.geometry.area > outline.geometry.area for o in around)
        yield dataclasses.replace(outline, hole=depth % 2 == 1, layer=labels.index(outline.names))
