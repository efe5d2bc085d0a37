import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
import shapely

from corrsurv_tf.api.tile import tile
from corrsurv_tf.config.tiling import TilingSettings
from corrsurv_tf.slides import tiling
from corrsurv_tf.slides.cutting import Cutter
from tests.slides.made import glass, picture, run_tile, tiled, tissue, write_geojson, write_slide

FEW = "--per_slide=3"


@pytest.fixture
def slides(tmp_path):
    for name in "abcd":
        write_slide(tmp_path / f"in/{name}.svs", tissue(400))
    return tmp_path / "in"


@pytest.fixture
def cut(monkeypatch):
    """The names of the slides that have been tiled."""
    names, original = [], Cutter.tile
    monkeypatch.setattr(Cutter, "tile", lambda self, file: names.append(file.name) or original(self, file))
    return names


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.glob("patches/*/*")}


def test_the_table_of_patches(tmp_path, slides):
    table = tiled(slides, tmp_path / "out", FEW)
    assert list(table) == ["patient_id", "path", "slide", "x", "y", "extent", "mpp"]
    assert list(table.patient_id) == list("aaabbbcccddd")
    assert {picture(tmp_path / "out" / path).shape for path in table.path} == {(128, 128, 3)}
    assert len(contents(tmp_path / "out")) == 12


def test_the_seed_alone_decides_the_patches(tmp_path, slides):
    tiled(slides, tmp_path / "1", FEW, "--workers=1")
    tiled(slides, tmp_path / "2", FEW, "--workers=4")
    tiled(slides / "b.svs", tmp_path / "alone", FEW)
    tiled(slides, tmp_path / "other", FEW, "--seed=1")
    assert contents(tmp_path / "1") == contents(tmp_path / "2") != contents(tmp_path / "other")
    assert contents(tmp_path / "alone").items() <= contents(tmp_path / "1").items()


def test_bad_slides_are_named_the_others_finish_and_a_rerun_does_what_is_left(tmp_path, slides, cut, capsys):
    whole = (slides / "b.svs").read_bytes()
    (slides / "b.svs").write_bytes(whole[:3000])
    write_slide(slides / "c.svs", glass(400))
    assert run_tile(slides, tmp_path / "out", FEW) == 1
    said = capsys.readouterr().err
    assert "b.svs: cannot be read" in said and "c: no tissue was found" in said
    assert set(pd.read_csv(tmp_path / "out/patches.csv").slide) == {"a", "d"}
    assert list(pd.read_csv(tmp_path / "out/slides.csv").patches) == [3, 0, 0, 3]
    (slides / "b.svs").write_bytes(whole)
    cut.clear()
    assert set(tiled(slides, tmp_path / "out", FEW).slide) == {"a", "b", "d"}
    assert cut == ["b"]


def test_an_interrupted_run_resumes(tmp_path, slides, cut, monkeypatch):
    def interrupted(futures):
        futures[0].result()
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(tiling, "as_completed", interrupted)
        assert run_tile(slides, tmp_path / "out", FEW, "--workers=1") == 130
    cut.clear()
    resumed = tiled(slides, tmp_path / "out", FEW)
    assert "a" not in cut
    pd.testing.assert_frame_equal(resumed, tiled(slides, tmp_path / "whole", FEW))
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")


def test_a_changed_annotation_or_a_lost_patch_is_redone(tmp_path, slides, cut):
    for name in "abcd":
        write_geojson(slides / f"{name}.json", ("Tumor", shapely.box(0, 0, 128, 128)))
    arguments = slides, slides / "out", "--annotations", slides
    tiled(*arguments)
    write_geojson(slides / "a.json", ("Tumor", shapely.box(200, 0, 328, 128)))
    (slides / "out/patches/b/0_0.jpg").unlink()
    cut.clear()
    assert list(tiled(*arguments).x) == [200, 0, 0, 0]
    assert sorted(cut) == ["a", "b"] and len(contents(slides / "out")) == 4


@pytest.mark.parametrize("overwrite", [False, True])
def test_shards_run_at_once_and_join_into_the_whole(tmp_path, slides, cut, overwrite):
    if overwrite:
        tiled(slides, tmp_path / "out", "--size=64", FEW)
    cut.clear()
    settings = TilingSettings(size=128, per_slide=3)
    with ThreadPoolExecutor(5) as cluster:
        list(
            cluster.map(
                lambda i: tile(slides, tmp_path / "out", settings, shard=(i, 5), overwrite=overwrite),
                range(5),
            )
        )
    assert not (tmp_path / "out/patches.csv").exists()
    joined = tiled(slides, tmp_path / "out", FEW)
    assert sorted(cut) == list("abcd")
    pd.testing.assert_frame_equal(joined, tiled(slides, tmp_path / "whole", FEW))


def test_another_runs_patches_are_replaced_only_when_asked(tmp_path, slides, capsys):
    assert run_tile(slides, tmp_path / "out", "--size=512") == 1  # gives no patch, so nothing is at stake
    tiled(slides, tmp_path / "out", FEW)
    before = contents(tmp_path / "out")
    assert run_tile(slides, tmp_path / "out", FEW, "--size=64") == 1
    assert "what differs: size" in capsys.readouterr().err and contents(tmp_path / "out") == before
    assert (
        len(tiled(slides, tmp_path / "out", "--per_slide=1", "--overwrite"))
        == len(contents(tmp_path / "out"))
        == 4
    )


def test_slides_are_never_overwritten(tmp_path, slides):
    slides.rename(tmp_path / "patches")
    assert run_tile(tmp_path / "patches", tmp_path, "--overwrite") == 1
    assert len(list((tmp_path / "patches").glob("*.svs"))) == 4


def test_patients_from_a_table(tmp_path, slides):
    (tmp_path / "map.csv").write_text("slide,patient_id\na.svs,007\nb,007\nc,=1+1\n")
    table = tiled(slides, tmp_path / "out", "--per_slide=1", "--id_map", tmp_path / "map.csv")
    assert list(table.patient_id) == ["007", "007", "'=1+1"]


def test_the_page_shows_every_slide_and_keeps_names_as_text(tmp_path, slides):
    (slides / "a.svs").rename(slides / "<img src=x> #1.svs")
    tiled(slides, tmp_path / "out", FEW)
    page = (tmp_path / "out/overview.html").read_text()
    assert page.count("<figure>") == 4 and "<img src=x>" not in page
    assert 'src="overviews/%3Cimg%20src%3Dx%3E%20%231.jpg"' in page


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--shard=2/2", "count from 0"),
        ("--shard=1", "write it as i/n"),
        ("--mpp=0", "--mpp"),
        ("--id_pattern=(", "not a regular expression"),
        ("--id_pattern=P[0-9]", "every slide was left out"),
        ("--labels=Tumor", "there are no annotations"),
        ("--annotations=nowhere", "no such file"),
    ],
)
def test_bad_flags(tmp_path, slides, capsys, flag, message):
    assert run_tile(slides, tmp_path / "out", flag) == 1
    assert message in capsys.readouterr().err


def test_tile_starts_without_tensorflow_pandas_or_arrow():
    script = (
        "import sys, corrsurv_tf.api.tile, corrsurv_tf.cli.tile;"
        "assert not {'tensorflow', 'pandas', 'pyarrow'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
