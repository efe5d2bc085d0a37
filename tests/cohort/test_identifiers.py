import pytest
from hypothesis import given
from hypothesis import strategies as st

from corrsurv_tf.cohort.identifiers import Matching, matching, preferred
from corrsurv_tf.errors import InputError
from corrsurv_tf.outputs import as_text
from tests.tables import write


@pytest.mark.parametrize(
    "name", ["TCGA-A1-00B2", "tcga.a1.00b2", "TCGA_A1_00B2_01A", " TCGA-A1-00B2-01Z-00-DX1.5F0C.svs"]
)
def test_a_barcode_of_any_length_and_separator(name):
    assert Matching().patient(name) == "TCGA-A1-00B2"


@given(st.text("0129abP.-_=+@'", min_size=1, max_size=12))
def test_any_other_identifier_is_kept_as_typed_even_after_we_wrote_it(name):
    assert Matching().patients(["TCGA-A1-00B2-01", as_text(name)]).tolist() == ["TCGA-A1-00B2", name]


@pytest.mark.parametrize(
    ("endings", "kept"),
    [
        (["11A", "06A", "01A", "01B"], ["01A", "01B"]),
        (["10A", "03A"], ["03A"]),
        (["06A", "02A", "11A"], ["02A"]),
        (["11A"], []),
        (["01A-01-TS1", "01Z-00-DX1", "01Z-00-DX2", "11A-01-BS1"], ["01Z-00-DX1", "01Z-00-DX2"]),
    ],
)
def test_the_primary_tumour_comes_first(endings, kept):
    chosen = preferred([f"TCGA-A1-00B2-{ending}" for ending in endings], ["one"] * len(endings))
    assert [ending for ending, used in zip(endings, chosen, strict=True) if used] == kept


def test_a_map_comes_before_a_pattern(tmp_path):
    path = write(tmp_path / "map.csv", "Slide ID,Patient ID\nS1_a.svs,007\n")
    assert matching(r"^(\w+)_", path).patients(["S1_a", "S2_a", "S3"]).tolist() == ["007", "S2", "S3"]


def test_a_sample_with_two_patients_is_refused(tmp_path):
    with pytest.raises(InputError, match='"S1" is given to two patients'):
        matching(None, write(tmp_path / "map.csv", "sample_id,patient_id\nS1,a\nS1,b\n"))


def test_letter_case_is_forgiven_only_where_it_cannot_confuse_two_patients():
    known = Matching(known=frozenset(["P1", "AB", "ab", "Q1"]))
    assert known.patients(["p1", "Ab", "ab", "q1", "Q1"]).tolist() == ["P1", "Ab", "ab", "q1", "Q1"]


@pytest.mark.parametrize("kind", ["adjacent_normal", "Non-tumour", "NAT", "N", "Healthy control"])
def test_normal_tissue_by_any_usual_word_is_never_used(kind):
    assert preferred(["s1", "s2", "s3"], ["a", "a", "b"], [kind, "Abnormal", kind]).tolist() == [
        False,
        True,
        False,
    ]


def test_a_sample_named_as_normal_gives_way_to_the_tumours():
    names = ["P1_T", "P1_N", "P2T", "P2N", "P3-tumor.h5", "P3-normal.h5", "P4_N"]
    chosen = preferred(names, [name[:2] for name in names])
    assert chosen.tolist() == [True, False, True, False, True, False, True]
