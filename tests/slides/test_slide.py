import tracemalloc

import cv2
import imagecodecs
import numpy as np
import openslide
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from corrsurv_tf.errors import InputError
from corrsurv_tf.slides import slide as slide_module
from corrsurv_tf.slides.slide import Box, open_slide
from tests.slides.made import picture, run_tile, tiled, tissue, write_slide


def by_openslide(path, box):
    with openslide.OpenSlide(path) as slide:
        return np.asarray(slide.read_region(box[:2], 0, box[2:]).convert("RGB")).astype(int)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compressionargs": {"outcolorspace": "rgb"}},
        {"compression": "zlib"},
        {"tile": (240, 112)},
    ],
)
def test_direct_decoding_agrees_with_openslide(tmp_path, options):
    path = write_slide(tmp_path / "a.tif", tissue()[:700, :650], **options)
    with open_slide(path) as slide:

        @given(st.integers(0, 500), st.integers(0, 500), st.integers(1, 150), st.integers(1, 200))
        def agrees(x, y, width, height):
            box = Box(x, y, width, height)
            assert np.abs(slide.read(box, width, height) - by_openslide(path, box)).max() <= 2

        agrees()


def test_a_patch_comes_from_the_smallest_level_with_enough_detail(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for side, shade in ((1024, 10), (256, 20), (64, 30)):
            tiff.write(np.full((side, side, 3), shade, np.uint8), tile=(64, 64), subfiletype=int(side < 1024))
    with open_slide(tmp_path / "a.tif") as slide:
        shades = [slide.read(Box(0, 0, extent, extent), 32, 32).mean() for extent in (16, 120, 127, 300, 512)]
    assert shades == [10, 10, 20, 20, 30]


def test_20x_and_40x_scans_give_patches_of_one_resolution(tmp_path):
    at_40x = cv2.resize(tissue(), None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    write_slide(tmp_path / "in/20x.svs")
    write_slide(tmp_path / "in/40x.svs", at_40x, mpp=0.25)
    table = tiled(tmp_path / "in", tmp_path / "out", "--per_slide=4")
    assert table.groupby("slide").extent.first().to_dict() == {"20x": 128, "40x": 256}
    assert set(table.mpp) == {0.5}
    for row in table.itertuples():
        x, y = (value * 128 // row.extent for value in (row.x, row.y))
        assert np.abs(picture(tmp_path / "out" / row.path) - tissue()[y : y + 128, x : x + 128]).mean() < 6


@pytest.mark.parametrize("name", ["a.svs", "a.tif", "a.png", "a.jpg"])
@pytest.mark.parametrize("dpi", [None, 72, 300])
def test_a_missing_or_editors_resolution_is_asked_for(tmp_path, messages, name, dpi):
    path = tmp_path / name
    if name in ("a.svs", "a.tif"):
        write_slide(path, tissue(256), mpp=None, resolution=dpi and (dpi, dpi))
    else:
        Image.fromarray(tissue(256)).save(path, **({"dpi": (dpi, dpi)} if dpi else {}))
    assert run_tile(path, tmp_path / "out") == 1
    assert any(name in line and "--slide_mpp" in line for line in messages)
    assert list(tiled(path, tmp_path / "out", "--slide_mpp=0.25").extent) == [256]


def test_a_stated_resolution_beats_the_flag(tmp_path):
    assert set(tiled(write_slide(tmp_path / "a.svs"), tmp_path / "out", "--slide_mpp=0.25").extent) == {128}


def test_ome_and_imagej_files_state_their_resolution(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        tiff.write(tissue(), tile=(128, 128), subifds=1, metadata={"PhysicalSizeX": 0.46})
        tiff.write(tissue()[::4, ::4], tile=(128, 128), subfiletype=1)
    tifffile.imwrite(tmp_path / "b.tif", tissue(), imagej=True, resolution=(4, 4), metadata={"unit": "um"})
    with open_slide(tmp_path / "a.ome.tif") as ome, open_slide(tmp_path / "b.tif") as imagej:
        assert (ome.mpp, imagej.mpp) == (0.46, 0.25)
        assert [level.downsample for level in ome.levels] == [1, 4]


@pytest.mark.parametrize("name", ["a.tif", "a.png"])
def test_transparent_areas_are_background(tmp_path, name):
    pixels = np.dstack([tissue(), np.full((768, 768), 255, np.uint8)])
    pixels[:, 384:] = 0
    if name == "a.png":
        Image.fromarray(pixels).save(tmp_path / name)
    else:
        write_slide(tmp_path / name, pixels, compression="zlib", extrasamples=["unassalpha"])
    table = tiled(tmp_path / name, tmp_path / "out", "--slide_mpp=0.5")
    assert len(table) >= 18 and table.x.max() < 384 - 64
    with open_slide(tmp_path / name) as slide:
        assert slide.thumbnail().pixels[:, 400:].min() == 255


def test_a_huge_slide_with_one_level_is_tiled_in_bounded_memory(tmp_path):
    side, tile = 40_960, imagecodecs.jpeg8_encode(tissue(512), level=80)
    scanned = (tile if index % 80 < 4 and index < 320 else b"" for index in range(80 * 80))
    tifffile.imwrite(
        tmp_path / "a.tif",
        scanned,
        shape=(side, side, 3),
        dtype=np.uint8,
        tile=(512, 512),
        compression="jpeg",
    )
    tracemalloc.start()
    table = tiled(tmp_path / "a.tif", tmp_path / "out", "--slide_mpp=0.5", "--size=256", "--per_slide=10")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150e6  # the slide holds 5 GB
    assert len(table) == 10 and table[["x", "y"]].max().max() < 2048


def test_reading_in_parts_gives_the_same_picture(tmp_path, monkeypatch):
    with open_slide(
        write_slide(tmp_path / "a.tif", tissue(1280), downsamples=[1], compression=None)
    ) as slide:
        whole = slide.thumbnail(160).pixels
        monkeypatch.setattr(slide_module, "_MOST_PIXELS_AT_ONCE", 50_000)
        np.testing.assert_array_equal(slide.thumbnail(160).pixels, whole)


def test_label_and_macro_images_are_never_decoded(tmp_path):
    path = write_slide(tmp_path / "in/a.svs", tissue(2048), downsamples=[1])
    for kind in ("label", "macro"):  # tiled and square, so that only their description gives them away
        name = np.zeros((1600, 1600, 3), np.uint8)
        options = {"tile": (128, 128), "compression": "zlib", "metadata": None, "append": True}
        tifffile.imwrite(path, name, description=f"Aperio Image Library\n{kind} 1600x1600", **options)
    Image.fromarray(tissue()).save(tmp_path / "in/a_label.jpg")
    table = tiled(tmp_path / "in", tmp_path / "out", "--per_slide=1", "--mpp=0.7", "--slide_mpp=0.5")
    assert list(table.slide) == ["a"]
    assert picture(tmp_path / "out/overviews/a.jpg").mean() > 150


@pytest.mark.parametrize("damage", ["empty", "text", "cut short", "zeroed"])
def test_a_damaged_slide_is_named(tmp_path, damage):
    data = write_slide(tmp_path / "a.svs", downsamples=[1]).read_bytes()
    half = len(data) // 2
    damaged = {
        "empty": b"",
        "text": b"<html>",
        "cut short": data[:half],
        "zeroed": data[:half] + bytes(half + 1),
    }
    (tmp_path / "a.svs").write_bytes(damaged[damage])
    with pytest.raises(InputError, match=r"a\.svs: cannot be read"), open_slide(tmp_path / "a.svs") as slide:
        slide.thumbnail()


@pytest.mark.parametrize(
    ("name", "size", "mpp"),
    [
        ("CMU-1-Small-Region.svs", (2220, 2967), 0.499),
        ("tcga-cr-7395-01a-01-ts1.svs", (4443, 3567), None),
        ("TCGA-HT-8564-01Z-00-DX1.tif", (1000, 1000), None),
        ("generic_tiled_boxes.tiff", (300, 250), None),
        ("sm_image.dcm", (50, 50), 0.499),
    ],
)
def test_real_slides(shared, name, size, mpp):
    path = shared / "files/slides" / name
    box = Box(size[0] // 2, size[1] // 2, min(size[0] // 2, 300), min(size[1] // 2, 300))
    if openslide.OpenSlide.detect_format(path):
        expected = by_openslide(path, box)
    else:
        expected = picture(path)[box.y :, box.x :][: box.height, : box.width]
    with open_slide(path) as slide:
        assert (slide.bounds, slide.mpp) == ((0, 0, *size), pytest.approx(mpp))
        assert np.abs(slide.read(box, *box[2:]) - expected).max() <= 2
