from pathlib import Path

import pytest

from corrsurv_tf.config.loading import load_study, study_yaml
from corrsurv_tf.errors import InputError

STUDY = """# Köln
clinical:
  path: data/c.csv
  event_values: [yes]
  filter: {site: 010}
  unit: days
covariates: [age]
views:
  rna: {table: rna.csv}
"""


def load(folder, text, *overrides, encoding="utf-8"):
    (folder / "study.yaml").write_bytes(text.encode(encoding))
    return load_study(folder / "study.yaml", overrides)


def test_values_stay_as_typed_and_paths_are_beside_the_file(tmp_path):
    clinical = load(tmp_path, STUDY).clinical
    assert (clinical.event_values, clinical.filter) == (("yes",), {"site": ("010",)})
    assert clinical.path == tmp_path / "data/c.csv"


@pytest.mark.parametrize(
    ("old", "new", "encoding"),
    [
        ("\n", "\r\n", "utf-8-sig"),
        ("", "", "utf-16"),
        ("", "", "cp1252"),
        ("clinical", "Clinical", "utf-8"),
        ("days", "Days", "utf-8"),
        (": ", ":\xa0", "utf-8"),
        ("data/", "data\\", "utf-8"),
        ("[age]", "age", "utf-8"),
        ("{table: rna.csv}", "rna.csv", "utf-8"),
    ],
)
def test_a_study_file_reads_the_same_however_it_was_typed(tmp_path, old, new, encoding):
    overrides = ("clinical.max_time=5", "views.rna.columns=[a]")
    assert load(tmp_path, STUDY.replace(old, new), *overrides, encoding=encoding) == load(
        tmp_path, STUDY, *overrides
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("clinical: {path: c, evnt: x}", 'Did you mean "event"'),
        ("seed: 1\nseed: 2", 'line 2.*"seed" is given twice'),
        ("views:\n\trna: x", "line 2.*\nIndent with spaces"),
        ("patient_id,time\na,1", "not a study file"),
        ("seed: !!python/name:os.getcwd", "not valid YAML"),
        ("views: {v: {table: t, id_pattern: '('}}", "not a regular expression"),
        ("clinical: {path: c, start_date: dx}", "dates need"),
    ],
)
def test_a_bad_study_file_is_explained(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


def test_resolved_settings_are_themselves_a_study_file(tmp_path):
    study = load(tmp_path, STUDY)
    assert load(tmp_path, study_yaml(study)).model_dump() == study.model_dump()


@pytest.mark.parametrize(
    ("name", "views"), [("tcga_lusc_rppa", ["image", "rppa"]), ("tcga_gbm_cnv", ["image", "cnv"])]
)
def test_the_papers_two_settings(name, views):
    assert list(load_study(Path(__file__).parents[2] / "configs" / f"{name}.yaml").views) == views


def test_an_encoders_folder_is_beside_the_file(tmp_path):
    for typed, meant in {
        "models/vit": str(tmp_path / "models/vit"),
        "CNN": "cnn",
        "hf://a/b": "hf://a/b",
    }.items():
        assert load(tmp_path, f"views: {{v: {{patches: p, encoder: '{typed}'}}}}").views["v"].encoder == meant
