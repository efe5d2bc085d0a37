"""Where a slide's patches may go: random squares that lie inside a region and do not overlap."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np
import shapely

_TILE = 256

Corner = tuple[int, int]
Suitable = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From a grid's xs and ys to bool [ys, xs]."""


def corners(
    region: shapely.Geometry, extent: int, suitable: Suitable, random: np.random.Generator
) -> Iterator[Corner]:
    """Top left corners in random order: first those of a grid, then those of shifted grids in its gaps."""
    bounds = shapely.bounds(shapely.get_parts(region))
    first, last = np.ceil(bounds[:, :2]), np.floor(bounds[:, 2:]) - extent
    roomy = (last >= first).all(axis=1)
    first, last = first[roomy].astype(int), last[roomy].astype(int)
    offsets = random.integers((last - first) % extent + 1)  # any that costs the grid no row or column
    if extent % _TILE == 0:
        # Patches that start where the file's tiles do need a third fewer decoded. It may cost one row.
        aligned = ((first + offsets) // _TILE * _TILE - first) % extent
        offsets = np.where(last - first >= 16 * extent, aligned, offsets)
    # A small region needs a finer search to be found at all. In a large one, that would only be slow.
    steps = 8 if ((last - first) // extent + 1).prod(axis=1).sum() <= 4096 else 2
    shapely.prepare(region)
    taken: dict[Corner, Corner] = {}
    for shift in itertools.product(np.arange(steps) * extent // steps, repeat=2):
        found = [np.empty((0, 2), int)]
        for start, end in zip(first + (offsets + shift) % extent, last + 1, strict=True):
            xs, ys = np.arange(start[0], end[0], extent), np.arange(start[1], end[1], extent)
            rows, columns = np.nonzero(suitable(xs, ys))
            found.append(np.column_stack([xs[columns], ys[rows]]))
        for corner in random.permutation(np.concatenate(found)):
            x, y = corner.tolist()
            if not _overlaps(x, y, extent, taken) and region.covers(
                shapely.box(x, y, x + extent, y + extent)
            ):
                taken[x // extent, y // extent] = x, y
                yield x, y


def _overlaps(x: int, y: int, extent: int, taken: dict[Corner, Corner]) -> bool:
    """`taken` holds corners by their cell of side `extent`, so only nine can be near enough."""
    near = (taken.get((x // extent + i, y // extent + j)) for i in (0, -1, 1) for j in (0, -1, 1))
    return any(other and abs(other[0] - x) < extent and abs(other[1] - y) < extent for other in near)
