import numpy as np
import pytest
from PIL import Image

from corrsurv_tf.cohort.aligning import read_for_model
from corrsurv_tf.cohort.contract import BaselineContract, Contract, ViewContract
from corrsurv_tf.cohort.views import TableView
from corrsurv_tf.config.loading import make_study
from corrsurv_tf.errors import InputError
from tests.tables import outcomes, values, write

GENES = ViewContract(kind="table", features=("TP53", "MYC", "EGFR"))
IMAGE = ViewContract(kind="patches", size=32, mpp=0.5)
COVARIATES = ViewContract(
    kind="table", features=("age", "sex", "stage"), levels={"sex": ("female", "male")}, stages=("stage",)
)


def for_model(views, settings, outcomes=False, **more):
    baseline = BaselineContract(times=(), cumulative_hazard=(), quantiles=())
    contract = Contract(method="m", views=views, horizons=(1,), groups=(), baseline=baseline, unit="months")
    return read_for_model(make_study(settings), contract, outcomes, **more)


@pytest.mark.parametrize(
    "text", ["id,extra,myc,TP53\np,x,2,1\nq,y,,", "name,p,q\nmyc,2,\nextra,0,0\nTP53,1,"]
)
def test_features_are_matched_by_name(tmp_path, messages, text):
    data = for_model({"image": IMAGE, "v": GENES}, {"views": {"v": write(tmp_path / "v.csv", text)}})
    assert list(data.cohort.views) == ["image", "v"]
    assert data.cohort.views["v"].features == GENES.features
    assert values(data) == {"p": {"TP53": 1, "MYC": 2}, "q": {}}
    assert data.cohort.present.tolist() == [[False, True], [False, False]]
    assert "EGFR" in messages[0]
    assert '"image" is missing for everyone' in messages[1]


def test_a_table_that_lacks_most_features_is_refused(tmp_path):
    with pytest.raises(InputError, match="lacks 2 of the 3 features"):
        for_model({"v": GENES}, {"views": {"v": write(tmp_path / "v.csv", "id,MYC\np,1")}})


def test_a_study_with_none_of_the_views_is_refused(tmp_path):
    with pytest.raises(InputError, match="takes the views v, and the study file names rna"):
        for_model({"v": GENES}, {"views": {"rna": tmp_path / "v.csv"}})


def test_covariates_need_no_outcome_and_may_be_words(tmp_path, messages):
    clinical = write(tmp_path / "c.csv", "id,Stage,gender,age\np,IIIa,MALE,60\nq,2,other,\nr,1,male,1")
    table = write(tmp_path / "v.csv", "id,TP53,MYC,EGFR\np,1,1,1\nq,1,1,1\ns,1,1,1")
    data = for_model({"v": GENES, "covariates": COVARIATES}, {"clinical": clinical, "views": {"v": table}})
    assert values(data, "covariates") == {"p": {"age": 60, "sex": 1, "stage": 3}, "q": {"stage": 2}, "s": {}}
    assert messages == ['"sex" has other, new to the model and counted as blank. It knows female, male.']


def test_outcomes_are_those_of_the_studys_patients(tmp_path):
    settings = {
        "clinical": write(tmp_path / "c.csv", "id,os_months,os_status\np,18,1\nq,,1\nr,6,0\ns,6,0"),
        "views": {"v": write(tmp_path / "v.csv", "id,TP53,MYC\np,1,1\nq,1,1\ns,1,1")},
    }
    data = for_model({"v": GENES}, settings, outcomes=True)
    assert (outcomes(data), len(data.cohort)) == ({"p": (18, 1), "s": (6, 0)}, 2)
    settings["folds"] = write(tmp_path / "folds.csv", "id,r\np,1\nq,2")
    assert set(outcomes(for_model({"v": GENES}, settings, outcomes=True))) == {"p"}
    assert len(for_model({"v": GENES}, settings).cohort) == 3


def patch_study(folder, size=32, mpp=0.5):
    Image.new("RGB", (size, size)).save(folder / "1.png")
    return {"views": {"v": {"patches": write(folder / "patches.csv", f"patient_id,path,mpp\np,1.png,{mpp}")}}}


@pytest.mark.parametrize(("size", "mpp"), [(64, 0.5), (32, 0.25)])
def test_patches_of_another_size_or_resolution_are_refused(tmp_path, size, mpp):
    assert for_model({"v": IMAGE}, patch_study(tmp_path, 32, 0.499)).cohort.present.all()
    with pytest.raises(InputError, match=r"corrsurv tile --size 32 --mpp 0\.5"):
        for_model({"v": IMAGE}, patch_study(tmp_path, size, mpp))


def test_images_for_a_model_of_their_table(tmp_path):
    with pytest.raises(InputError, match="the model takes its table"):
        for_model({"v": GENES}, patch_study(tmp_path))
    table = TableView(("EGFR", "MYC", "TP53"), np.float32([[3, 2, 1]]))
    data = for_model({"v": GENES}, patch_study(tmp_path), tabulate=lambda view: table)
    assert data.cohort.views["v"].values.tolist() == [[1, 2, 3]]
