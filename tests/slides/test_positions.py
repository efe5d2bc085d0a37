import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from corrsurv_tf.slides.positions import corners

discs = st.builds(
    lambda x, y, radius: shapely.Point(x, y).buffer(radius),
    st.floats(0, 400),
    st.floats(0, 400),
    st.floats(1, 150),
)


def found(region, extent, seed=0):
    return list(
        corners(region, extent, lambda xs, ys: np.ones((len(ys), len(xs))), np.random.default_rng(seed))
    )


@given(st.lists(discs, min_size=1, max_size=3), discs, st.integers(40, 120), st.integers(0, 99))
def test_squares_lie_inside_the_region_and_do_not_overlap(parts, hole, extent, seed):
    region = shapely.union_all(parts).difference(hole)
    squares = [shapely.box(x, y, x + extent, y + extent) for x, y in found(region, extent, seed)]
    assert all(region.covers(square) for square in squares)
    assert shapely.union_all(squares).area == pytest.approx(len(squares) * extent**2)


@given(st.integers(0, 999), st.integers(64, 400), st.integers(64, 400), st.integers(0, 99))
def test_a_rectangle_is_packed_in_full(start, width, height, seed):
    region = shapely.box(start, start, start + width, start + height)
    assert len(found(region, 64, seed)) == (width // 64) * (height // 64)


@given(st.integers(0, 99))
def test_a_disc_little_larger_than_a_patch_gets_one(seed):
    assert len(found(shapely.Point(500, 500).buffer(82), 100, seed)) == 1


def test_a_large_regions_patches_start_where_tiles_do():
    first_grid = np.array(found(shapely.box(100, 300, 9400, 9600), 512)[: 17 * 17])
    assert not (first_grid % 256).any()
