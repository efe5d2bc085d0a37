import cp_measure
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from skimage.color import combine_stains
from skimage.feature import graycomatrix, graycoprops
from skimage.measure import regionprops
from skimage.segmentation import expand_labels

from corrsurv_tf.cohort.views import PatchView
from corrsurv_tf.errors import InputError
from corrsurv_tf.features.cellprofiler import measurements, patient_table, resolution
from corrsurv_tf.features.cellprofiler.measurements import COLUMNS, measure_patch
from corrsurv_tf.features.cellprofiler.segmentation import grow_cells, likely_resolution
from corrsurv_tf.features.cellprofiler.stains import separate
from tests.features import monuseg
from tests.features.drawn import CENTRES, SIDE, drawn_patch

pytestmark = pytest.mark.usefixtures("uncompiled")


def measured(image, mpp):
    return dict(zip(COLUMNS, measure_patch(image, mpp), strict=True))


def saved_view(folder, patients, mpp=1.0):
    folder.mkdir(exist_ok=True)
    paths = [[folder / f"{row}_{i}.png" for i in range(len(own))] for row, own in enumerate(patients)]
    for images, own in zip(patients, paths, strict=True):
        for image, path in zip(images, own, strict=True):
            image.save(path)
    return PatchView(tuple(map(tuple, paths)), patients[0][0].width, mpp)


def test_known_amounts_of_stain_are_recovered():
    amounts = np.array([[[0.6, 0.1, 0], [0.0, 0.4, 0], [0.3, 0.3, 0]]])
    colours = np.array([[0.644, 0.717, 0.267], [0.093, 0.954, 0.283], [0, 0, 0]])
    rgb = np.round(255 * combine_stains(amounts / 6, colours)).astype(np.uint8)  # its unit is 6 densities
    np.testing.assert_allclose(np.dstack(separate(rgb)), amounts[..., :2], atol=0.01)


@pytest.mark.parametrize("mpp", [0.25, 0.5, 1.0, 2.0])
def test_sizes_are_in_microns_at_any_resolution(mpp):
    row = measured(drawn_patch(mpp, radius=5), mpp)
    assert row["Image_NucleiPerMm2"] == pytest.approx(len(CENTRES) / (SIDE / 1000) ** 2)
    assert row["Mean_Nuclei_AreaShape_EquivalentDiameter"] == pytest.approx(10, abs=1.2)
    assert row["Mean_Nuclei_AreaShape_Area"] == pytest.approx(np.pi * 25, rel=0.25)
    assert row["Mean_Cells_AreaShape_EquivalentDiameter"] == pytest.approx(18, abs=1.2)
    assert np.isfinite(list(row.values())).all()


def test_touching_nuclei_are_parted():
    assert monuseg.nuclei_of(drawn_patch(0.5, centres=[(30, 30), (30, 37)]), 0.5).max() == 2


def test_a_nucleus_on_the_edge_is_counted_and_not_measured():
    row = measured(drawn_patch(0.5, centres=[(30, 30), (0, 30)]), 0.5)
    assert row["Image_NucleiPerMm2"] == pytest.approx(2 / (SIDE / 1000) ** 2)
    assert row["StDev_Nuclei_AreaShape_Area"] == 0


def test_cells_are_what_scikit_image_grows():
    nuclei = monuseg.nuclei_of(drawn_patch(0.5, centres=[(20, 20), (20, 33), (50, 40)]), 0.5)
    assert np.mean(grow_cells(nuclei, 0.5) != expand_labels(nuclei, 8)) < 0.01


def test_columns_hold_what_their_names_say():
    image = drawn_patch(0.5, centres=[(30, 30)])
    row, nucleus = measured(image, 0.5), monuseg.nuclei_of(image, 0.5)
    stain = separate(np.asarray(image)).haematoxylin / 2
    (region,) = regionprops(nucleus, stain, spacing=0.5)
    levels = (np.round(255 * stain) * 63 / 255).astype(np.uint8) * (nucleus > 0)
    # Four pixels along each axis, as CellProfiler steps, and no pair with the background.
    steps = [(4, 0), (4 * 2**0.5, np.pi / 4), (4, np.pi / 2), (4 * 2**0.5, 3 * np.pi / 4)]
    pairs = [graycomatrix(levels, [far], [angle], 64, symmetric=True)[1:, 1:] for far, angle in steps]
    expected = {
        "AreaShape_Area": region.area,
        "AreaShape_MajorAxisLength": region.axis_major_length,
        "AreaShape_Solidity": region.solidity,
        "Intensity_MeanIntensity_Haematoxylin": region.intensity_mean,
        "Intensity_IntegratedIntensity_Haematoxylin": region.intensity_mean * region.area,
        "Texture_Contrast_Haematoxylin": np.mean([graycoprops(each, "contrast") for each in pairs]),
    }
    assert {name: row[f"P50_Nuclei_{name}"] for name in expected} == pytest.approx(expected, rel=1e-4)
    assert len(set(COLUMNS)) == 1795


@pytest.mark.slow
def test_the_compiled_measurements_equal_the_plain_ones(shared):
    image = monuseg.image_at(shared, 0.5)
    plain = measure_patch(image, 0.5)
    cp_measure.set_accelerator("numba")
    np.testing.assert_allclose(measure_patch(image, 0.5), plain, rtol=1e-3, atol=1e-5)


@given(arrays(float, (4, 6), elements=st.sampled_from([np.nan, np.inf, -2.0, 0.5, 1.0, 7.0])))
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_summary_skips_the_objects_that_lack_a_value(values):
    known = np.where(np.isfinite(values), values, np.nan)
    percentiles = np.nanpercentile(known, [10, 25, 50, 75, 90], axis=1)
    expected = np.ravel([np.nanmean(known, axis=1), np.nanstd(known, axis=1), *percentiles])
    np.testing.assert_allclose(measurements._summary(values), expected, atol=1e-12)


@pytest.mark.parametrize("colour", ["white", "black", "pink"])
def test_a_blank_patch_has_no_nuclei(colour):
    row = measure_patch(Image.new("RGB", (64, 64), colour), 0.5)
    assert not np.isinf(row).any()
    assert np.isnan(row[3:]).all()


def test_a_patient_is_the_mean_of_their_patches_that_have_nuclei(tmp_path, messages):
    small, large, bare = drawn_patch(1, radius=3), drawn_patch(1, radius=6), drawn_patch(1, centres=[])
    table = patient_table(saved_view(tmp_path, [[small, large, bare], [], [bare], [small], [large]]))

    np.testing.assert_allclose(table.values[0, 3:], table.values[3:, 3:].mean(axis=0), rtol=1e-5, atol=1e-7)
    assert table.present.tolist() == [True, False, True, True, True]
    assert "no nuclei for 1 of 4 patients" in messages[-1]


def test_a_rerun_does_only_what_is_left_wherever_the_patches_lie(tmp_path, messages):
    patients = [[drawn_patch(1, radius=radius) for radius in (3.1, 4.1, 5.1)]]
    view = saved_view(tmp_path / "first", patients)
    view.paths[0][2].write_bytes(view.paths[0][2].read_bytes()[:300])
    with pytest.raises(InputError, match=r"0_2\.png: is not a whole JPEG or PNG"):
        patient_table(view)

    for folder, mpp in [("second", 1), ("third", 1), ("third", 0.9)]:
        patient_table(saved_view(tmp_path / folder, patients, mpp))

    assert messages == [f"Measuring nuclei and cells in {count} patches." for count in (3, 1, 3)]


@pytest.mark.parametrize("mpp", [0.25, 1.0])
def test_an_unstated_resolution_is_estimated_aloud(tmp_path, messages, mpp):
    patient_table(saved_view(tmp_path, [[drawn_patch(mpp, radius=3)]], mpp=None))
    assert f"about {mpp:g} microns per pixel" in messages[0]


def test_one_unusual_patient_does_not_move_the_estimated_resolution(tmp_path):
    usual, large = [drawn_patch(1, radius=3)], [drawn_patch(1, radius=6)] * 9
    assert resolution(saved_view(tmp_path, [large], mpp=None)) == 0.5
    assert resolution(saved_view(tmp_path, [large, usual, usual], mpp=None)) == 1


def test_patches_too_coarse_to_show_nuclei_are_refused(tmp_path):
    with pytest.raises(InputError, match="finer resolution"):
        patient_table(saved_view(tmp_path, [[drawn_patch(1)]], mpp=8))


def test_nuclei_match_the_monuseg_outlines(shared):
    dice, f1 = monuseg.dice_and_f1(shared, 0.2525)
    assert dice >= 0.8
    assert f1 >= 0.7


@pytest.mark.parametrize("mpp", [0.25, 0.5, 1.0, 2.0])
def test_the_resolution_of_real_tissue_is_recognised(shared, mpp):
    assert likely_resolution(separate(np.asarray(monuseg.image_at(shared, mpp)))) == mpp


@pytest.mark.slow
def test_workers_keep_each_row_with_its_patient(tmp_path):
    radii = np.linspace(3, 6, 20)
    table = patient_table(saved_view(tmp_path, [[drawn_patch(0.5, radius)] for radius in radii], 0.5))
    diameters = table.values[:, COLUMNS.index("Mean_Nuclei_AreaShape_EquivalentDiameter")]
    np.testing.assert_allclose(diameters, 2 * radii, atol=0.7)
