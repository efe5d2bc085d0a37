import dataclasses
import json
import shutil

import cv2
import h5py
import numpy as np
import pandas as pd
import pytest
import shapely
import yaml
from PIL import Image

from corrsurv_tf.api.explain import explain
from corrsurv_tf.config.loading import load_study
from corrsurv_tf.errors import InputError
from corrsurv_tf.explaining.heatmaps import heat_maps
from tests.cohorts import cohort_with, table, write_study
from tests.encoders import write_encoder
from tests.explaining.explained import Explained
from tests.slides.made import tissue, write_offset_slide, write_slide


def image_study(folder, risk, view):
    """A study of the view "image", and of genes whose first follows the risk."""
    genes = np.random.default_rng(1).normal(size=(len(risk), 4))
    genes[:, 0] += 2 * risk
    config = write_study(folder, cohort_with({"genes": table(genes)}, risk))
    study = yaml.safe_load(config.read_text())
    config.write_text(yaml.safe_dump(study | {"views": {"image": view, **study["views"]}}, sort_keys=False))
    return config


def squares(path):
    features = json.loads(path.read_text())["features"]
    assert all(each["properties"]["objectType"] == "tile" for each in features)
    bounds = [shapely.geometry.shape(each["geometry"]).bounds for each in features]
    risks = [each["properties"]["measurements"]["risk"] for each in features]
    return pd.DataFrame(bounds, columns=["left", "top", "right", "bottom"]).assign(risk=risks)


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    """Slides of 6 x 5 patches, whose first columns are a lesion. The wider it is, the higher the risk."""
    folder, random = tmp_path_factory.mktemp("embedded"), np.random.default_rng(0)
    widths = np.arange(100) % 5 + 1
    corners = 256 * np.stack(np.meshgrid(range(6), range(5)), axis=-1).reshape(-1, 2)
    corners = random.permutation(corners)
    (folder / "h5").mkdir()
    for patient, width in enumerate(widths[:-5]):
        with h5py.File(folder / "h5" / f"P{patient:04d}.h5", "w") as file:
            features = random.normal(0, 0.3, (30, 6)) + (corners[:, :1] < 256 * width) * [2, -2, 0, 0, 0, 0]
            features[-1] = np.nan if patient == 9 else features[-1]
            file["feats" if patient == 1 else "features"] = features
            if patient < 3:
                file["coords"] = corners
    config = image_study(folder, 0.8 * (widths - 3.0), {"embeddings": "h5"})
    return Explained(config, folder, "corrsurv", "training.epochs=5")


def test_embeddings_are_one_row_and_add_up(embedded):
    embedded.check_adding_up()
    rows = embedded.table("attributions").query("view == 'image'")
    assert list(rows["feature"]) == ["embeddings"] * 95
    assert embedded.table("correlations")["feature"][0] == "f0"
    assert len(embedded.table("patch_risks")) == 95 * 30 - 1


def test_the_gradients_alone_nearly_add_up(embedded, monkeypatch):
    monkeypatch.setattr("corrsurv_tf.explaining.attribution._adding_up", lambda parts, total: parts)
    found = explain(embedded.run, load_study(embedded.config, [])).attributions["attribution"]
    np.testing.assert_allclose(found, embedded.table("attributions")["attribution"], atol=0.02)


def test_a_planted_region_of_embeddings_is_recovered(embedded):
    folder = embedded.output / "heatmaps" / "image"
    found = squares(folder / "P0002.geojson")
    lesion = found["right"] <= 3 * 256
    assert lesion.sum() == 15 and found["risk"][lesion].min() > found["risk"][~lesion].max()
    # Microns, as STAMP counts, cannot be placed in QuPath.
    assert (folder / "P0001.jpg").exists() and not (folder / "P0001.geojson").exists()


@pytest.fixture(scope="module")
def slides(tmp_path_factory):
    """Slides of 4 x 4 patches, whose first columns are crowded with nuclei, through a frozen encoder."""
    folder, widths = tmp_path_factory.mktemp("slides"), np.arange(30) % 3 + 1
    for patient, width in enumerate(widths):
        pixels = tissue(128, patient).copy()
        for x, y in (
            np.random.default_rng(patient).integers(4, (32 * width - 4, 124), (50 * width, 2)).tolist()
        ):
            cv2.circle(pixels, (x, y), 3, (70, 35, 120), -1)
        if patient == 1:
            write_offset_slide(folder / "slides" / "P0001.scn", pixels, 300, 500)
        else:
            write_slide(folder / "slides" / f"P{patient:04d}.svs", pixels, downsamples=[1])
    write_encoder(folder / "encoder")
    view = {"slides": "slides", "encoder": str(folder / "encoder"), "tiling": {"size": 32, "filters": False}}
    config = image_study(folder, 2.0 * (widths - 2), view)
    with pytest.MonkeyPatch.context() as patch:  # a picture of each of 30 slides would test nothing more
        patch.setattr("corrsurv_tf.explaining.heatmaps.heat_maps", lambda risks: heat_maps(risks)[:2])
        return Explained(config, folder, "corrsurv", "training.epochs=3")


def test_a_planted_region_of_a_slide_is_recovered(slides):
    slides.check_adding_up(np.arange(2))
    for patient, width in ("P0000", 32), ("P0001", 64):  # the second is offset in its file, and not in QuPath
        (path,) = (slides.output / "heatmaps" / "image").glob(f"{patient}*.geojson")
        found = squares(path)
        assert found[["left", "top"]].min().max() < 32 and found[["right", "bottom"]].max().max() <= 128
        assert found["risk"][found["right"] <= width].min() > found["risk"][found["left"] >= width].max()
        pixels = np.asarray(Image.open(path.with_suffix(".jpg")), float)
        warmth = (pixels[..., 0] - pixels[..., 2])[len(pixels) // 2]
        assert warmth[len(warmth) // 7] > 20 > -20 > warmth[len(warmth) * 2 // 3]


def test_a_slide_that_has_moved_is_drawn_on_white(slides, tmp_path, messages):
    patches = slides.table("patch_risks").query("patient_id == 'P0000'")
    patches[["patient_id", "path", "x", "y"]].assign(slide="<s>").to_csv(
        tmp_path / "patches.csv", index=False
    )
    (tmp_path / "slides.csv").write_text("slide,file\n<s>,gone.svs")
    (tmp_path / "study.yaml").write_text("views: {image: {patches: patches.csv}}")
    found = explain(slides.run, load_study(tmp_path / "study.yaml", []), tmp_path / "out").patch_risks
    assert (found["extent"] == 32).all() and len(list((tmp_path / "out").rglob("P0000__s_-*"))) == 2
    assert any("without its slide" in message for message in messages)
    assert "<s>" not in (tmp_path / "out" / "explanation.html").read_text()


def test_the_model_needs_neither_its_encoders_files_nor_those_of_today(slides, tmp_path, messages):
    (tmp_path / "one").mkdir()
    shutil.copy(slides.config.with_name("slides") / "P0000.svs", tmp_path / "one")
    write_encoder(tmp_path / "encoder", seed=1)
    expected = slides.table("patch_risks").query("patient_id == 'P0000'")["risk"]
    for encoder in tmp_path / "encoder", tmp_path / "lost" / "encoder":
        (tmp_path / "one.yaml").write_text(f"views: {{image: {{slides: one, encoder: {encoder}}}}}")
        found = explain(slides.run, load_study(tmp_path / "one.yaml", [])).patch_risks
        np.testing.assert_allclose(found["risk"], expected, atol=1e-3)
    assert sum("own copy" in message for message in messages) == 2


def test_the_papers_network_on_pixels(simulated, tmp_path):
    paper = Explained(simulated, tmp_path, "deepcorrsurv", "training.epochs=1")
    paper.check_adding_up(np.arange(3))
    cohort = paper.cohort().take(np.arange(1))
    image, proteins = cohort.views.values()
    views = {
        "image": dataclasses.replace(image, paths=(image.paths[0][1:2],)),
        "proteins": dataclasses.replace(proteins, values=proteins.values * np.nan),
    }
    patch = paper.table("patch_risks").iloc[1]
    assert patch["path"] == str(image.paths[0][1])
    assert patch["risk"] == pytest.approx(
        paper.risk(dataclasses.replace(cohort, views=views)).item(), abs=1e-5
    )
    assert "Simulated" in (paper.output / "figures" / "patches_image_highest.svg").read_text()

    (tmp_path / "cut.jpg").write_bytes(image.paths[0][0].read_bytes()[:700])
    (tmp_path / "patches.csv").write_text("patient_id,path\nP,cut.jpg")
    (tmp_path / "cut.yaml").write_text("views: {image: {patches: patches.csv}}")
    with pytest.raises(InputError, match=r"cut\.jpg: this patch is missing or damaged"):
        explain(paper.run, load_study(tmp_path / "cut.yaml", []))


def test_file_names_are_safe_and_distinct():
    names = ["../up", "<b>", "=1+1", "-rf", "a/b", "a_b", ".hidden", "x" * 300, "P_1"]
    rows = [("image", patient, name, 0, 0, 1, 0.0) for name in names for patient in ("P", "../Q", "p")]
    columns = ["view", "patient_id", "slide", "x", "y", "extent", "risk"]
    files = [each.name for each in heat_maps(pd.DataFrame(rows, columns=columns))]
    assert len({name.lower() for name in files}) == len(rows)
    assert all(len(name) < 120 and name[0] not in ".-" and not set(name) & set("/<>=") for name in files)
