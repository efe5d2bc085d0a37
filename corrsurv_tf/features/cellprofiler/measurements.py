"""CellProfiler's measurements of one patch's nuclei and cells, summarised as one row."""

import cv2
import numpy as np
from cp_measure.bulk import get_core_measurements
from PIL import Image

from corrsurv_tf.features.cellprofiler.segmentation import find_nuclei, find_tissue, grow_cells, keep
from corrsurv_tf.features.cellprofiler.stains import Stains, separate

_AREAS = ("Area", "BoundingBoxArea", "ConvexArea")
_LENGTHS = (
    *("EquivalentDiameter", "Perimeter", "PerimeterCrofton", "MajorAxisLength", "MinorAxisLength"),
    *("MaximumRadius", "MeanRadius", "MedianRadius", "MinFeretDiameter", "MaxFeretDiameter"),
)
_RATIOS = ("Eccentricity", "FormFactor", "Extent", "Solidity", "Compactness")
_ZERNIKES = tuple(f"Zernike_{n}_{m}" for n in range(10) for m in range(n % 2, n + 1, 2))
_SHAPES = (*_AREAS, *_LENGTHS, *_RATIOS, *_ZERNIKES)
_INTENSITIES = (
    *(
        f"{name}Intensity{part}"
        for part in ("", "Edge")
        for name in ("Integrated", "Mean", "Std", "Min", "Max")
    ),
    *(f"{name}Intensity" for name in ("LowerQuartile", "Median", "UpperQuartile", "MAD")),
    "MassDisplacement",
)
_RADIALS = tuple(f"{name}_{ring}of4" for name in ("FracAtD", "MeanFrac", "RadialCV") for ring in range(1, 5))
_TEXTURES = (
    *("AngularSecondMoment", "Contrast", "Correlation", "Variance", "InverseDifferenceMoment", "SumAverage"),
    *(
        "SumVariance",
        "SumEntropy",
        "Entropy",
        "DifferenceVariance",
        "DifferenceEntropy",
        "InfoMeas1",
        "InfoMeas2",
    ),
)
_LENGTH_POWER = {
    **dict.fromkeys((*_AREAS, "IntegratedIntensity"), 2),
    **dict.fromkeys((*_LENGTHS, "IntegratedIntensityEdge", "MassDisplacement"), 1),
}
_OF_A_STAIN = {"Intensity": _INTENSITIES, "RadialDistribution": _RADIALS, "Texture": _TEXTURES}
_OF_AN_OBJECT = (
    *(f"AreaShape_{name}" for name in _SHAPES),
    *(
        f"{family}_{name}_{stain.title()}"
        for stain in Stains._fields
        for family, names in _OF_A_STAIN.items()
        for name in names
    ),
)
_PERCENTILES = (10, 25, 50, 75, 90)
COLUMNS = (
    *("Image_TissueFraction", "Image_NuclearFraction", "Image_NucleiPerMm2"),
    *(
        f"{statistic}_{objects}_{name}"
        for objects in ("Nuclei", "Cells")
        for statistic in ("Mean", "StDev", *(f"P{percent}" for percent in _PERCENTILES))
        for name in _OF_AN_OBJECT
    ),
)

_FINE_MPP, _COARSE_MPP = 0.5, 1.0
_DENSEST = 2.0
"""The optical density that counts as intensity 1."""
_GREY_LEVELS = 64
_TEXTURE_MICRONS = 2.0


def at_working_resolution(image: Image.Image, mpp: float) -> tuple[np.ndarray, float]:
    """uint8 RGB at 0.5 microns per pixel, or at 1 if it is coarse, and the resolution that it then has."""
    nearer = _FINE_MPP if mpp < (_FINE_MPP + _COARSE_MPP) / 2 else _COARSE_MPP
    side = max(1, round(image.width * mpp / nearer))
    return np.asarray(image.resize((side, side), Image.Resampling.BICUBIC)), mpp * image.width / side


def measure_patch(image: Image.Image, mpp: float) -> np.ndarray:
    """float32 [len(COLUMNS)] of a square RGB image, with NaN for what cannot be measured."""
    rgb, mpp = at_working_resolution(image, mpp)
    stains = separate(rgb)
    tissue = find_tissue(stains, mpp)
    nuclei = find_nuclei(stains, tissue, mpp)
    area = np.count_nonzero(tissue) or np.nan
    overall = [tissue.mean(), np.count_nonzero(nuclei) / area, 1e6 * nuclei.max() / area / mpp**2]
    objects = [_measure_objects(_whole(nuclei), stains, mpp), _measure_cells(nuclei, stains, mpp)]
    return np.concatenate([overall, *map(_summary, objects)], dtype=np.float32)


def _measure_cells(nuclei: np.ndarray, stains: Stains, mpp: float) -> np.ndarray:
    """A cell's outline is a guess with no fine detail, so it is measured on fewer pixels than its nucleus."""
    step = max(1, round(_COARSE_MPP / mpp))
    cells = grow_cells(nuclei[::step, ::step], mpp * step)
    coarse = Stains(*(cv2.resize(stain, cells.shape, interpolation=cv2.INTER_AREA) for stain in stains))
    return _measure_objects(_whole(cells), coarse, mpp * step)


def _measure_objects(labels: np.ndarray, stains: Stains, mpp: float) -> np.ndarray:
    """[measurements, objects], with lengths in microns."""
    if not labels.any():
        return np.empty((len(_OF_AN_OBJECT), 0))
    measure = get_core_measurements(sanitize=False)
    with np.errstate(divide="ignore", invalid="ignore"):
        shape = measure["sizeshape"](labels, None) | measure["feret"](labels) | measure["zernike"](labels)
        rows = [shape[name] * mpp ** _LENGTH_POWER.get(name, 0) for name in _SHAPES]
        for stain in stains:
            # Texture skips pixels of the lowest grey level, so none may be there.
            pixels = np.clip(stain / _DENSEST, 1.5 / _GREY_LEVELS, 1)
            intensity = measure["intensity"](labels, pixels)
            rows += [
                intensity[f"Intensity_{name}"] * mpp ** _LENGTH_POWER.get(name, 0) for name in _INTENSITIES
            ]
            radial = measure["radial_distribution"](labels, pixels)
            rows += [radial[f"RadialDistribution_{name}"] for name in _RADIALS]
            scale = max(1, round(_TEXTURE_MICRONS / mpp))
            texture = measure["texture"](labels, pixels, scale, _GREY_LEVELS)
            # A slide has no up or down, so the four directions are averaged.
            rows += [
                sum(texture[f"{name}_{scale}_{way:02}_{_GREY_LEVELS}"] for way in range(4)) / 4
                for name in _TEXTURES
            ]
    return np.array(rows)


def _whole(labels: np.ndarray) -> np.ndarray:
    """Without the objects that the patch's edge cuts."""
    wanted = np.bincount(labels.ravel()) > 0
    wanted[np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])] = False
    return keep(labels, wanted)


def _summary(values: np.ndarray) -> np.ndarray:
    """[measurements, objects] to [statistics * measurements], over the objects that have each value."""
    summary = np.full((2 + len(_PERCENTILES), len(values)), np.nan)
    finite = np.isfinite(values)
    counts = finite.sum(axis=1)
    # Measurements with equally many values go through together, which is far faster than nanpercentile.
    for count in np.unique(counts[counts > 0]):
        rows = counts == count
        known = np.sort(values[rows][finite[rows]].reshape(-1, count))
        summary[:, rows] = [
            known.mean(axis=1),
            known.std(axis=1),
            *np.percentile(known, _PERCENTILES, axis=1),
        ]
    return summary.ravel()
