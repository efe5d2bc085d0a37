import json

import numpy as np
import pytest
import shapely
from shapely.affinity import translate

from corrsurv_tf.errors import InputError
from corrsurv_tf.slides.annotation_files import read_drawing
from corrsurv_tf.slides.annotations import check_labels, labels_of, region
from tests.slides import made
from tests.slides.made import run_tile, squares, tiled, write_asap, write_geojson, write_slide

BIG, SMALL, TINY = shapely.box(0, 0, 100, 100), shapely.box(10, 10, 50, 50), shapely.box(20, 20, 30, 30)


def area(path, *labels, exclude=()):
    return region(read_drawing(path), labels, exclude).area


def write_layers(path, *layers, vertex="Vertex"):
    """ImageScope's or HALO's XML from (layer's name, [(region's attributes, points)])."""
    text = ""
    for index, (name, regions) in enumerate(layers, 1):
        text += f'<Annotation Id="{index}" Name="{name}"><Regions>'
        for attributes, points in regions:
            points = shapely.get_coordinates(points) if isinstance(points, shapely.Geometry) else points
            vertices = "".join(f'<{vertex} X="{x}" Y="{y}"/>' for x, y in points)
            text += f"<Region {attributes}><Vertices>{vertices}</Vertices></Region>"
        text += "</Regions></Annotation>"
    path.write_text(f"<Annotations>{text}</Annotations>")
    return path


@pytest.mark.parametrize(
    ("name", "labels", "expected", "tolerance"),
    [
        ("dsa_CMU-1-Small-Region.geojson", ["Tumor"], 821**2, 0),
        ("dsa_CMU-1-Small-Region.geojson", ["Other"], 821**2, 0),
        ("slideflow_export_CMU-1-Small-Region.csv", [], 821**2, 0),
        ("TCGA-EJ-5519-01Z-00-DX1.xml", ["CaP"], 3.0503e9, 5e4),
        ("TCGA-EJ-5519-01Z-00-DX1.json", ["Tumor"], 3.0503e9, 5e4),
        ("aperio_slideseg_example.xml", ["BALT hyperplasia"], 307_884_687, 200),  # one outline loops
        ("aperio_slideseg_example.xml", ["airspace enlargment"], 88_561_386, 1),
        ("asap_camelyon_tumor_036_CUT.xml", ["metastasis"], 18_342_167, 1),
        ("asap_camelyon_tumor_036_CUT.xml", [], 18_342_167, 1),
        ("halo_multiple_holes.annotations", [], 839_088_312, 1),
        ("qupath05_featurecollection.geojson", [], 168_998, 1),
        ("qupath_barelist_multipolygon.json", ["Tumor"], 2_265_677_914, 1),
        ("qupath_cell_detections.geojson", [], 0, 0),
    ],
)
def test_real_annotations(shared, name, labels, expected, tolerance):
    path = shared / "files/annotations" / name
    check_labels([path], labels, [])
    assert area(path, *labels) == pytest.approx(expected, abs=tolerance, rel=0)


def test_real_nuclei(shared):
    assert len(read_drawing(shared / "files/slides/TCGA-HT-8564-01Z-00-DX1.xml").outlines) == 249


def test_a_real_region_past_the_slides_edge(tmp_path, shared):
    slide, drawn = shared / "files/slides/CMU-1-Small-Region.svs", "dsa_CMU-1-Small-Region.geojson"
    table = tiled(slide, tmp_path, "--annotations", shared / "files/annotations" / drawn, "--labels=Tumor")
    assert shapely.box(1512, 1512, 2220, 2333).covers(squares(table)).all()


def test_holes_crossings_and_the_slides_edge(tmp_path):
    bow_tie = shapely.Polygon([(0, 0), (768, 300), (768, 0), (0, 300)])
    holed = shapely.box(-200, 330, 1000, 1000).difference(shapely.box(300, 500, 400, 600))
    drawn = write_geojson(tmp_path / "any name.geojson", ("Tumor", bow_tie), ("Tumor", holed))
    found = squares(
        tiled(write_slide(tmp_path / "a.svs"), tmp_path / "out", "--annotations", drawn, "--size=64")
    )
    parts = [*shapely.get_parts(shapely.make_valid(bow_tie)), holed.intersection(shapely.box(0, 0, 768, 768))]
    inside = np.array([part.covers(found) for part in parts])
    assert inside.any(axis=0).all() and (inside.sum(axis=1) >= 4).all()


@pytest.mark.parametrize("write", [write_geojson, write_asap])
@pytest.mark.parametrize("counted_from_the_scan", [True, False])
def test_annotations_land_on_the_tissue_of_an_offset_scan(tmp_path, write, counted_from_the_scan):
    slide = made.write_offset_slide(tmp_path / "a.scn", made.tissue(), 1000, 2000)
    true = shapely.box(1100, 2200, 1356, 2456)
    drawn = translate(true, -1000, -2000) if counted_from_the_scan else true
    path = write(tmp_path / ("a.xml" if write is write_asap else "a.json"), ("Tumor", drawn))
    table = tiled(slide, tmp_path / "out", "--annotations", path)
    assert shapely.union_all(squares(table)).equals(true)
    first = made.picture(tmp_path / "out" / table.path[0])
    assert np.abs(first - made.tissue()[200:328, 100:228]).mean() < 6


@pytest.mark.parametrize(("write", "name", "x"), [(write_geojson, "a.json", 300), (write_asap, "a.xml", 200)])
def test_the_tools_own_origin_is_used_where_both_fall_on_tissue(tmp_path, write, name, x):
    slide = made.write_offset_slide(tmp_path / "a.scn", made.tissue(), 100, 100)
    path = write(tmp_path / name, ("Tumor", shapely.box(200, 200, 328, 328)))
    assert list(tiled(slide, tmp_path / "out", "--annotations", path).x) == [x]


def test_several_labels_need_a_choice(tmp_path, capsys):
    halves = ("Tumor", shapely.box(0, 0, 384, 768)), ("Stroma, loose", shapely.box(384, 0, 768, 768))
    arguments = write_slide(tmp_path / "a.svs"), tmp_path / "out", "--annotations", tmp_path / "a.json"
    write_geojson(tmp_path / "a.json", *halves)
    assert run_tile(*arguments) == 1
    assert "several labels: Tumor, Stroma, loose" in capsys.readouterr().err
    assert run_tile(*arguments, "--labels=Tumr") == 1
    assert 'Did you mean "Tumor"?' in capsys.readouterr().err
    assert tiled(*arguments, "--labels=TUMOUR").x.max() == 256
    assert len(tiled(*arguments, '--labels=tumor,"Stroma, loose"', "--overwrite")) == 36


def test_files_with_different_labels_need_a_choice(tmp_path):
    labels = ["Tumor", "tumour", None, "Normal"]
    paths = [write_geojson(tmp_path / f"{i}.json", (label, BIG)) for i, label in enumerate(labels)]
    check_labels(paths[:3], [], [])
    with pytest.raises(InputError, match="several labels"):
        check_labels(paths, [], [])


def test_exclusions(tmp_path):
    path = write_geojson(tmp_path / "a.json", ("Tumor", BIG), ("Necrosis", SMALL), ("Ignore*", TINY))
    assert labels_of(read_drawing(path)) == ["Tumor", "Necrosis"]
    assert (area(path, "Tumor"), area(path, exclude=["necrosis"]), area(path, "Ignore")) == (9900, 8400, 100)


def test_an_island_in_a_hole_stays_and_an_excluded_region_does_not(tmp_path):
    assert area(write_asap(tmp_path / "a.xml", ("_0", BIG), ("_2", SMALL), ("_0", TINY))) == 8500
    assert area(write_asap(tmp_path / "a.xml", ("Exclusion", SMALL), ("Tumor", TINY))) == 0


def test_a_negative_region_cuts_its_own_layer(tmp_path):
    tumour, necrosis = ("Tumor", [("", BIG), ('NegativeROA="1"', SMALL)]), ("Necrosis", [("", SMALL)])
    path = write_layers(tmp_path / "a.xml", tumour, necrosis)
    assert (area(path, "Tumor"), area(path, "Necrosis"), area(path, "Tumor", "Necrosis")) == (
        8400,
        1600,
        10_000,
    )
    assert area(write_layers(path, ("Tumor", [("", BIG)]), ("", [('NegativeROA="1"', SMALL)]))) == 8400


def test_regions_of_an_unnamed_layer_are_labelled_by_their_text(tmp_path):
    path = write_layers(tmp_path / "a.xml", ("Layer 1", [('Text="Benign"', SMALL), ("", TINY)]))
    assert labels_of(read_drawing(path)) == ["Benign", "Layer 1"]


@pytest.mark.parametrize(
    ("kind", "vertex", "expected"),
    [
        ("2", "Vertex", np.pi * 200),
        ("3", "Vertex", 0),
        ("4", "Vertex", 0),
        ("Ellipse", "V", np.pi * 200),
        ("Rectangle", "V", 800),
        ("Ruler", "V", 0),
    ],
)
def test_shapes_given_by_two_corners(tmp_path, kind, vertex, expected):
    path = write_layers(tmp_path / "a.xml", ("", [(f'Type="{kind}"', [(50, 10), (10, 30)])]), vertex=vertex)
    assert area(path) == pytest.approx(expected, rel=1e-3)


def test_slideflow_holes_and_labels(tmp_path):
    shapes = [("tumor", BIG), ("tumor", SMALL), ("fat", shapely.box(60, 60, 70, 70))]
    rows = [f"ROI_{i},{label},{x},{y}" for i, (label, s) in enumerate(shapes) for x, y in s.exterior.coords]
    (tmp_path / "a.csv").write_text("\n".join(["ROI_Name,Label,X_base,Y_base", *rows]))
    assert (area(tmp_path / "a.csv", "tumor"), area(tmp_path / "a.csv", "fat")) == (8400, 100)


@pytest.mark.parametrize(
    ("properties", "expected"),
    [
        ({"classification": {"names": ["Tumor", "Positive"]}}, 10_000),
        ({"classification": "Tumor"}, 10_000),
        ({"label": {"value": "Tumor"}}, 10_000),
        ({"name": "Tumor"}, 10_000),
        ({"objectType": "annotation", "name": "Tumor"}, 10_000),
        ({"objectType": "detection", "classification": {"name": "Tumor"}}, 0),
        (None, 0),
    ],
)
def test_where_geojson_keeps_a_label(tmp_path, properties, expected):
    feature = {"type": "Feature", "geometry": shapely.geometry.mapping(BIG), "properties": properties}
    (tmp_path / "a.json").write_text(json.dumps(feature), encoding="utf-8-sig")
    assert area(tmp_path / "a.json", "Tumor") == expected


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '{"type": "FeatureColl'),
        ("a.json", '{"shapes": []}'),
        ("a.json", "[" * 100_000),
        ("a.json", '{"type": "Polygon", "coordinates": [[[0, 0], [1, null], [1, 1]]]}'),
        ("a.xml", "<Annotations>"),
        ("a.xml", "<html/>"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><Annotations>&b;</Annotations>'),
        ("a.csv", "roi_name,x_base,y_base\nA,0,0\nA,0,five\nA,5,5\n"),
    ],
    ids=lambda value: value[:20],
)
def test_a_damaged_file_is_named(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}: cannot be read"):
        read_drawing(tmp_path / name)


@pytest.mark.parametrize(
    ("properties", "expected"),
    [
        ({"Label": "Tumor"}, "Tumor"),
        ({"class_name": "Tumor"}, "Tumor"),
        ({"label": 0}, "0"),
        ({"objectType": "annotation", "name": "ROI 2"}, "unlabelled"),
    ],
)
def test_other_spellings_of_a_geojson_label(tmp_path, properties, expected):
    feature = {"geometry": shapely.geometry.mapping(shapely.box(0, 0, 9, 9)), "properties": properties}
    (tmp_path / "a.json").write_text(json.dumps(feature))
    assert labels_of(read_drawing(tmp_path / "a.json")) == [expected]
