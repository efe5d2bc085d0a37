import shutil

import pytest

from corrsurv_tf.cohort.identifiers import Matching
from corrsurv_tf.errors import InputError
from corrsurv_tf.slides.finding import find_slides


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def used(folder, **matching):
    files = find_slides(folder, None, Matching(**matching))
    return {file.name: file.patient for file in files if not file.left_out}


def test_tcga_patients_get_their_primary_diagnostic_slides_and_no_normal_tissue(tmp_path):
    kept = ["TCGA-AA-0001-01Z-00-DX1.5E7F", "TCGA-AA-0001-01Z-00-DX2", "tcga-aa-0002-01a-01-ts1"]
    others = ["TCGA-AA-0001-01A-01-BS1", "TCGA-AA-0001-06Z-00-DX1", "TCGA-AA-0002-11A-01-TS1"]
    touch(
        tmp_path, *(f"{i}/{name}.svs" for i, name in enumerate([*kept, *others, "TCGA-AA-0003-11Z-00-DX1"]))
    )
    assert used(tmp_path) == dict(zip(kept, ["TCGA-AA-0001", "TCGA-AA-0001", "TCGA-AA-0002"], strict=True))


def test_patients_by_name_pattern_or_table(tmp_path):
    touch(tmp_path, "007_a.SVS", "007_b.ome.tif", "other.1.png", "notes.txt", "._007_a.svs")
    assert used(tmp_path) == {"007_a": "007_a", "007_b": "007_b", "other.1": "other.1"}
    assert used(tmp_path, pattern=r"(\d+)_") == {"007_a": "007", "007_b": "007"}
    assert used(tmp_path, samples={"007_a": "A", "other.1.png": "B"}) == {"007_a": "A", "other.1": "B"}


def test_slides_of_one_name_are_told_apart_by_their_folders(tmp_path):
    assert used(touch(tmp_path, "p1/HE.svs", "p2/HE.svs")) == {"p1_HE": "p1_HE", "p2_HE": "p2_HE"}
    with pytest.raises(InputError, match="two slides have one name"):
        used(touch(tmp_path, "p1/HE.ndpi"))


def test_annotations_pair_by_name(tmp_path):
    pairs = {
        "case1": "CASE1.xml",
        "case10": "case10.svs.geojson",
        "case 2": "qupath_case_2_annotations.json",
        "case3": None,
        "TCGA-AA-0001-01Z-00-DX1.5E7F": "TCGA-AA-0001-01Z-00-DX1.xml",
    }
    touch(tmp_path, *(f"{name}.svs" for name in pairs), *filter(None, pairs.values()), "case3_B.xml")
    files = find_slides(tmp_path, tmp_path, Matching())
    assert {file.name: file.annotations[0].name if file.annotations else None for file in files} == pairs
    assert [file.name for file in files if file.left_out] == ["case3"]


def test_names_that_never_pair_are_shown(tmp_path):
    with pytest.raises(InputError, match="Slides: a, b\nAnnotation files: c"):
        find_slides(touch(tmp_path, "a.svs", "b.svs", "c.xml"), tmp_path, Matching())


def test_the_files_of_a_dicom_series_are_one_slide(tmp_path, shared):
    (tmp_path / "case").mkdir()
    for name in ("1.dcm", "2.dcm"):
        shutil.copy(shared / "files/slides/sm_image.dcm", tmp_path / "case" / name)
    assert used(tmp_path) == {"case": "case"}


def test_a_map_can_say_which_slides_are_normal_tissue(tmp_path):
    samples, kinds = {"a": "P1", "b": "P1", "c": "P2"}, {"a": "Primary Tumor", "b": "Normal", "c": "Normal"}
    assert used(touch(tmp_path, "a.svs", "b.svs", "c.svs"), samples=samples, kinds=kinds) == {"a": "P1"}
