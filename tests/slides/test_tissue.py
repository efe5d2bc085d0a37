import cv2
import numpy as np
import pytest
import shapely

from corrsurv_tf.slides.slide import Box, open_slide
from tests.slides.made import GLASS, glass, run_tile, squares, tiled, tissue, write_slide


@pytest.fixture(params=["made", "real"])
def stained(request):
    """768 pixels of tissue."""
    if request.param == "made":
        return tissue().copy()
    with open_slide(request.getfixturevalue("shared") / "files/slides/tcga-cr-7395-01a-01-ts1.svs") as slide:
        return slide.read(Box(900, 1500, 768, 768), 768, 768)


def patches(tmp_path, pixels, *flags):
    return tiled(write_slide(tmp_path / "a.svs", pixels), tmp_path / "out", *flags)


def test_a_slide_that_is_all_tissue_is_all_used(tmp_path, stained):
    assert len(patches(tmp_path, stained)) == 36


@pytest.mark.parametrize("colour", [GLASS, (236, 224, 234), (215, 215, 200)])
def test_glass_of_any_tint_is_background(tmp_path, stained, colour):
    stained[:, 384:] = glass(colour=colour)[:, 384:]
    table = patches(tmp_path, stained)
    assert len(table) == 18 and table.x.max() < 384 - 64


def test_scattered_shreds_are_background(tmp_path, stained):
    gaps = np.arange(768) % 16 >= 5
    stained[gaps, 384:] = stained[:, 640:] = GLASS
    assert patches(tmp_path, stained).x.max() < 384 - 32


def test_a_pale_biopsy_beside_a_dark_one_is_kept(tmp_path, stained):
    stained[:, 512:] = GLASS + 0.2 * (stained[:, 512:].astype(float) - GLASS)
    stained[:, 256:512] = glass()[:, 256:512]
    assert (patches(tmp_path, stained).x >= 512 - 64).sum() >= 11


@pytest.mark.parametrize(("width", "height"), [(60, 700), (75, 75)])
def test_a_biopsy_narrower_than_a_patch_is_kept(tmp_path, stained, messages, width, height):
    pixels = glass(1536)
    pixels[300 : 300 + height, 500 : 500 + width] = stained[:height, :width]
    covered = shapely.intersection(
        squares(patches(tmp_path, pixels)), shapely.box(500, 300, 500 + width, 300 + height)
    )
    assert shapely.area(covered).min() > 0.12 * 128**2
    assert "a: its patches are partly background" in messages


@pytest.mark.parametrize("sigma", [4, 12])
def test_blur_is_rejected(tmp_path, stained, sigma):
    stained[:, 384:] = cv2.GaussianBlur(stained, (0, 0), sigma)[:, 384:]
    table = patches(tmp_path, stained)
    assert len(table) == 18 and table.x.max() < 384
    assert len(tiled(tmp_path / "a.svs", tmp_path / "all", "--nofilters")) == 36


def test_a_wholly_blurred_slide_gives_no_patch(tmp_path, stained):
    assert (
        run_tile(write_slide(tmp_path / "a.svs", cv2.GaussianBlur(stained, (0, 0), 16)), tmp_path / "out")
        == 1
    )


def test_flat_colour_is_not_blur(tmp_path):
    pixels = glass()
    pixels[:384, :384], pixels[384:, :384] = (220, 140, 190), (130, 70, 160)
    assert len(patches(tmp_path, pixels)) == 18


def test_a_slightly_soft_scan_is_kept(tmp_path, stained):
    assert len(patches(tmp_path, cv2.GaussianBlur(stained, (0, 0), 1.2))) == 36


@pytest.mark.parametrize("ink", [(20, 130, 70), (25, 50, 170), (15, 15, 20), (220, 25, 30)])
@pytest.mark.parametrize("opacity", [1, 0.8])
def test_pen_marks_are_rejected(tmp_path, stained, ink, opacity):
    stroke = stained[:, 280:380]
    stroke[:] = opacity * np.array(ink) + (1 - opacity) * stroke
    table = patches(tmp_path, stained)
    assert len(table) >= 28
    assert (
        shapely.area(shapely.intersection(squares(table), shapely.box(280, 0, 380, 768))).max() < 0.2 * 128**2
    )


@pytest.mark.parametrize("ink", [(60, 190, 130), (50, 90, 220)])
def test_ink_that_the_tissue_shows_through_is_rejected(tmp_path, stained, ink):
    stained[:, 384:] = stained[:, 384:] * (np.array(ink) / 255)
    assert patches(tmp_path, stained).x.max() < 384 - 100


def test_a_slide_with_only_dust_and_ink_has_no_tissue(tmp_path, messages):
    pixels = glass()
    cv2.circle(pixels, (400, 400), 200, (25, 50, 170), 90)
    cv2.circle(pixels, (60, 60), 12, (200, 130, 180), -1)
    assert run_tile(write_slide(tmp_path / "a.svs", pixels), tmp_path / "out") == 1
    assert not list((tmp_path / "out").glob("patches/*/*"))
    assert any(line.startswith("a: ") for line in messages)


def test_real_tumour_patches_pass(tmp_path, shared):
    paths = sorted((shared / "cohorts/glioma/patches").glob("*.jpg"))[::24][:49]
    rows = [np.hstack([cv2.imread(path, cv2.IMREAD_COLOR_RGB) for path in paths[i::7]]) for i in range(7)]
    slide = write_slide(tmp_path / "a.svs", np.vstack(rows), mpp=2)
    assert len(tiled(slide, tmp_path / "out", "--size=256", "--mpp=2")) >= 47
