import h5py
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from corrsurv_tf.cohort.patches import read_patch_table
from corrsurv_tf.cohort.reading import read_study
from corrsurv_tf.cohort.summary import median_follow_up, summary
from corrsurv_tf.config.loading import load_study, make_study
from corrsurv_tf.errors import InputError
from tests.tables import outcomes, read, reasons, values, write

SLIDE = "TCGA-AA-0001-{}.h5"


@pytest.fixture
def study(tmp_path):
    clinical = """
        patient_id,time,event,age,site,Gender
        a,1,1,50,02,male
        b,2,0,60,18,FEMALE
        c,3,1,70,18,Male
        d,,1,,18,
        e,5,0,80,18,other"""
    return {
        "clinical": write(tmp_path / "clinical.csv", clinical),
        "views": {
            "one": write(tmp_path / "one.csv", "patient_id,x\nc,3\nb,2\na,1\nd,4\nz,5"),
            "two": write(tmp_path / "two.csv", "patient_id,y\na,1\nb,\nc,1"),
        },
    }


def test_the_study_is_all_with_an_outcome_and_a_view(study):
    data = read(**study, covariates=["age", "sex"])
    assert list(data.cohort.patients) == ["a", "b", "c", "d", "z"]
    assert data.in_study.tolist() == data.cohort.has_outcome.tolist() == [True, True, True, False, False]
    assert reasons(data) == {
        "d": 'no time in "time"',
        "e": "in none of the views",
        "z": "not in the clinical table",
    }
    assert values(data, "covariates")["c"] == {"age": 70, "sex": 1}
    assert len(data.cohort.views["covariates"].levels["sex"]) == 2
    assert data.clinical["site"].tolist()[:2] == ["02", "18"]
    assert data.clinical["age"].sum() == 180
    for line in ("3 patients, 2 events", "2: one + two + covariates", "1: in none of the views"):
        assert line in summary(data)


def test_complete_views(study):
    data = read_study(make_study(study), complete=["one", "two"])
    assert set(outcomes(data)) == {"a", "c"}
    assert reasons(data)["b"] == 'lacks the view "two"'


def test_a_folds_file_decides_who_is_in_the_study(tmp_path, study):
    folds = write(
        tmp_path / "folds.csv", "Patient ID;r1;split;remark\nb;2.0;TEST;\na;1;Train;seen\nd;1;test;\n"
    )
    data = read(**study, folds=folds)
    assert data.folds.to_dict("index") == {
        "a": {"r1": "1", "split": "train"},
        "b": {"r1": "2", "split": "test"},
    }
    assert list(data.cohort.patients) == ["a", "b"]
    assert reasons(data)["c"] == "not in the folds file"
    extra = read(**study, folds=folds, extra_patients=True)
    assert list(extra.cohort.patients[~extra.in_study]) == ["c", "d", "z"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,1\na,2\nb,2", "puts a in two folds"),
        ("a,train\nb,test\nc,val", 'line 4, column "r": "val"'),
        ("a,1\nb,1", "two folds or more"),
        ("x,1\ny,2", "no patient in common"),
    ],
)
def test_a_bad_folds_file(tmp_path, study, rows, message):
    with pytest.raises(InputError, match=message):
        read(**study, folds=write(tmp_path / "folds.csv", f"patient_id,r\n{rows}"))


def test_tables_with_no_patient_in_common_show_examples_of_each(tmp_path, study):
    table = write(tmp_path / "v.csv", "sample_id,x\na_T1,1\nb_T1,2")
    with pytest.raises(InputError, match=r"The first has a_T1, b_T1\. The second has a, b, c"):
        read(clinical=study["clinical"], views={"v": table})
    data = read(clinical=study["clinical"], views={"v": {"table": table, "id_pattern": "(.+)_T"}})
    assert values(data) == {"a": {"x": 1}, "b": {"x": 2}}


def test_the_clinical_table_is_a_view_only_without_its_outcomes(study):
    path = study["clinical"]
    assert values(read(clinical=path, views={"v": {"table": path, "columns": "age"}}))["a"] == {"age": 50}
    with pytest.raises(InputError, match='"time", "event" is an outcome'):
        read(clinical=path, views={"v": path})
    with pytest.raises(InputError, match='"event" is an outcome'):
        read(clinical=path, covariates=["age", "event"])


DERIVED = {
    "log time": lambda time, event: np.log(time),
    "whole months": lambda time, event: time // 30,
    "hazard": lambda time, event: event / time,
    "minus time": lambda time, event: -time,
    "signed time": lambda time, event: np.where(event, time, -time),
    "blurred event": lambda time, event: event + np.random.default_rng(1).normal(0, 0.05, len(time)),
    "alive": lambda time, event: 1 - event,
    "days to death": lambda time, event: np.where(event, time, np.nan),
    "died in a year": lambda time, event: event * (time < 365),
    "jittered": lambda time, event: time + np.random.default_rng(1).normal(0, 5, len(time)),
}


@pytest.mark.parametrize("genes", [3, 400])
@pytest.mark.parametrize("kind", [*DERIVED, None])
def test_a_column_derived_from_the_outcome_is_refused(tmp_path, kind, genes):
    random = np.random.default_rng(0)
    index = pd.Index([f"P{i}" for i in range(80)], name="patient_id")
    table = pd.DataFrame(random.normal(size=(80, genes)).round(2), index).add_prefix("g")
    time, event = np.ceil(random.exponential(500 * np.exp(-2 * table["g0"]))), random.integers(2, size=80)
    pd.DataFrame({"time": time, "event": event}, index).to_csv(tmp_path / "c.csv")
    table.assign(**({"g1": DERIVED[kind](time, event)} if kind else {})).to_csv(tmp_path / "v.csv")
    settings = {"clinical": tmp_path / "c.csv", "views": {"v": tmp_path / "v.csv"}}
    if kind:
        with pytest.raises(InputError, match=r'v\.csv: "g1" is an outcome'):
            read(**settings)
    else:
        assert len(read(**settings).cohort) == 80  # a strong and honest predictor passes


@pytest.fixture
def patches(tmp_path):
    for name in "123":
        Image.new("RGB", (32, 32), "pink").save(tmp_path / f"{name}.png")
    return write(tmp_path / "patches.csv", "patient_id,path,mpp\nb,1.png,0.5\na,2.png,0.5\nb,3.png,0.5")


def test_patches_with_a_table(tmp_path, study, patches):
    data = read(clinical=study["clinical"], views={"v": {"patches": patches, "table": study["views"]["one"]}})
    view = data.cohort.views["v"]
    assert (view.size, view.mpp, view.counts.tolist()) == (32, 0.5, [1, 2, 0, 0, 0])
    assert view.table.values.ravel().tolist() == [1, 2, 3, 4, 5]
    assert read_patch_table(patches)["path"][0] == tmp_path / "1.png"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.unlink(), r"1 of its 3 patches are missing: .*2\.png"),
        (lambda path: Image.new("RGB", (32, 20)).save(path), r"2\.png is 32 x 20"),
        (lambda path: path.write_text("x"), r"2\.png: not a JPEG or PNG"),
    ],
)
def test_a_bad_patch_is_named(tmp_path, patches, damage, message):
    damage(tmp_path / "2.png")
    with pytest.raises(InputError, match=message):
        read(views={"v": {"patches": patches}})


def test_checksums_change_only_with_their_own_data(tmp_path, study, patches):
    study["views"]["image"] = {"patches": patches}
    before = read(**study).checksums
    Image.new("RGB", (32, 32), "purple").save(tmp_path / "2.png")
    write(tmp_path / "two.csv", "patient_id,y\na,1\nb,\nc,2")
    after = read(**study).checksums
    assert {name for name in before if before[name] != after[name]} == {"image", "two"}


def test_embeddings_of_the_diagnostic_tumour_slides(tmp_path):
    def save(name, dataset, count, width=4):
        with h5py.File(tmp_path / name, "w") as file:
            file[dataset] = np.full((count, width), count, np.float16)

    save(SLIDE.format("01Z-00-DX1.AB"), "features", 2)
    save(SLIDE.format("01Z-00-DX2.CD"), "feats", 1)
    save(SLIDE.format("01A-01-TS1"), "features", 5)
    save(SLIDE.format("11A-01-TS1"), "features", 7)
    save("007.h5", "feats", 4)
    save("007_patches.h5", "coords", 4, 2)
    cohort = read(views={"v": {"embeddings": tmp_path}}).cohort
    assert list(cohort.patients) == ["007", "TCGA-AA-0001"]
    assert cohort.views["v"].read(1)[:, 0].tolist() == [2, 2, 1]
    save("008.h5", "feats", 4, width=6)
    with pytest.raises(InputError, match=r"008\.h5 has 6"):
        read(views={"v": {"embeddings": tmp_path}})


def test_median_follow_up_agrees_with_lifelines():
    from lifelines import KaplanMeierFitter

    random = np.random.default_rng(0)
    time, event = random.integers(0, 40, 101).astype(float), random.random(101) < 0.4
    assert median_follow_up(time, event) == KaplanMeierFitter().fit(time, ~event).median_survival_time_
    assert np.isnan(median_follow_up(time, np.ones(101, bool)))


@pytest.mark.parametrize(
    ("task", "patients", "events"),
    [("glioma_published", 769, 388), ("hancock_blood", 690, 184), ("lusc_rppa", 102, 40)],
)
def test_benchmark_tasks(shared, task, patients, events):
    cohort = read_study(load_study(shared / "tasks" / f"{task}.yaml")).cohort
    assert (len(cohort), cohort.event.sum()) == (patients, events)


def test_embeddings_of_whole_slides_and_with_a_batch_axis(tmp_path):
    for name, shape in {"a": (4,), "b": (1, 3, 4)}.items():
        with h5py.File(tmp_path / f"{name}.h5", "w") as file:
            file["features"] = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    view = read(views={"v": {"embeddings": tmp_path}}).cohort.views["v"]
    assert view.means().values.tolist() == [[0, 1, 2, 3], [4, 5, 6, 7]]
    assert view.read(1, np.array([2])).tolist() == [[8, 9, 10, 11]]


def read_one_feature(folder, time, event, feature, **view):
    index = pd.Index([f"P{i}" for i in range(len(time))], name="patient_id")
    pd.DataFrame({"time": time, "event": event}, index).to_csv(folder / "c.csv")
    pd.DataFrame({"x": feature}, index).to_csv(folder / "v.csv")
    return read(clinical=folder / "c.csv", views={"v": {"table": folder / "v.csv", **view}})


def test_a_simulated_true_risk_is_noted_and_not_refused(tmp_path):
    risk, noise = np.random.default_rng(0).normal(size=(2, 60))
    time = np.exp(0.05 * noise - risk)
    data = read_one_feature(tmp_path, np.minimum(time, 2), time < 2, risk)
    assert 'v: "x" follows the times almost exactly' in summary(data)
    assert len(read_one_feature(tmp_path, np.exp(noise), risk > 0, risk).cohort) == 60
    exact, end = np.exp(-risk), np.exp(noise)
    assert len(read_one_feature(tmp_path, np.minimum(exact, end), exact < end, risk).cohort) == 60


def test_patients_made_up_by_counting_are_refused_only_for_a_copy_of_the_time(tmp_path):
    count = np.arange(1, 25)
    assert len(read_one_feature(tmp_path, 100 + 10 * count, count % 2, count / 10).cohort) == 24
    with pytest.raises(InputError, match='"x" is an outcome'):
        read_one_feature(tmp_path, 30 * count, count % 2, count)


def test_the_user_can_vouch_for_a_feature_but_not_for_the_outcome_itself(tmp_path, study):
    count = np.arange(1, 25)
    assert len(read_one_feature(tmp_path, count, count % 2, count % 2, known_at_start="X").cohort) == 24
    with pytest.raises(InputError, match='"event" is an outcome'):
        read(clinical={"path": study["clinical"], "known_at_start": "event"}, covariates="event")


@pytest.mark.parametrize("numbering", ["", "X", "Unnamed: 0"])
@pytest.mark.parametrize("heading", ["PID", "Study no.", "patient_id"])
def test_row_numbers_are_never_taken_for_numbered_patients_or_for_a_feature(tmp_path, numbering, heading):
    data = read(
        clinical=write(tmp_path / "c.csv", f"{numbering},{heading},time,event\n1,2,20,1\n2,3,30,0\n3,1,10,1"),
        views={"v": write(tmp_path / "v.csv", f"{numbering},{heading},g\n1,3,7\n2,1,5\n3,2,6")},
        folds=write(tmp_path / "f.csv", f"{numbering},{heading},r\n1,3,2\n2,1,1\n3,2,1"),
    )
    assert data.folds.to_dict() == {"r": {"1": "1", "2": "1", "3": "2"}}
    assert outcomes(data) == {"1": (10, 1), "2": (20, 1), "3": (30, 0)}
    assert values(data) == {"1": {"g": 5}, "2": {"g": 6}, "3": {"g": 7}}
