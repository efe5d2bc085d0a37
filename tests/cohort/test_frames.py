import hypothesis
import hypothesis.strategies as st
import numpy as np
import pandas as pd
import pytest

import corrsurv_tf
from corrsurv_tf.cohort.reading import read_study
from corrsurv_tf.errors import InputError

CLINICAL = pd.DataFrame(
    {
        "patient_id": ["007", "7", "=1+1", "Zoë"],
        "time": [10, 20.5, 30, 40],
        "event": ["Dead", "alive", "DECEASED", "Living"],
        "stage": ["Stage IIIA", "I", None, "Stage IV"],
    }
)
GENES = pd.DataFrame(
    {"TP53": [1.234, np.nan, 1e-7, 4.0], "EGFR": [1, 0, -2, 2]}, pd.Index(CLINICAL.patient_id)
)


def read(clinical=CLINICAL, genes=GENES, **settings):
    return read_study(corrsurv_tf.study(clinical, {"genes": genes}, covariates=["stage"], **settings))


def test_words_and_identifiers_are_read_as_in_a_file(tmp_path):
    data = read()
    assert list(data.cohort.patients) == ["007", "7", "=1+1", "Zoë"]
    assert list(data.cohort.event) == [True, False, True, False]
    np.testing.assert_array_equal(data.cohort.views["covariates"].values[:, 0], [3, 1, np.nan, 4])
    np.testing.assert_array_equal(data.cohort.views["genes"].values, GENES.to_numpy(np.float32))
    CLINICAL.to_csv(tmp_path / "clinical.csv", index=False)
    GENES.to_csv(tmp_path / "genes.csv")
    assert read(tmp_path / "clinical.csv", tmp_path / "genes.csv").checksums == data.checksums


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.iloc[::-1],
        lambda frame: frame.reset_index().iloc[[2, 0, 3, 1]],
        lambda frame: frame.reset_index().set_index("patient_id", drop=False),
        lambda frame: frame.reset_index().iloc[:, ::-1].iloc[:, [1, 0, 2]],
        lambda frame: frame.rename_axis(None),
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype(object).fillna("n/a"),
        lambda frame: frame.astype("category"),
        lambda frame: frame.T,
    ],
)
@pytest.mark.filterwarnings("ignore:Downcasting")
def test_a_view_is_the_same_however_pandas_holds_it(change):
    view = read(genes=change(GENES)).cohort.views["genes"]
    assert view.features == ("TP53", "EGFR")
    np.testing.assert_array_equal(view.values, GENES.to_numpy(np.float32))


@hypothesis.given(st.lists(st.floats(width=32, allow_infinity=False), min_size=4, max_size=4))
def test_numbers_arrive_unchanged(numbers):
    genes = GENES.assign(TP53=np.float32(numbers))
    np.testing.assert_array_equal(read(genes=genes).cohort.views["genes"].values[:, 0], genes.TP53)


def test_dates_flags_whole_numbers_and_folds():
    start = pd.to_datetime(["2020-01-02"] * 4)
    clinical = CLINICAL.drop(columns="time").assign(
        patient_id=[1.0, 2.0, 3.0, 4.0],
        event=[True, False, True, False],
        start=start,
        seen=start + pd.to_timedelta([1, 2, 3, 40], "D"),
    )
    patients = pd.Index([4, 3, 2, 1], name="patient_id")
    data = read(
        {"path": clinical, "event": "event", "start_date": "start", "last_contact_date": "seen"},
        GENES.set_axis(patients),
        folds=pd.Series([1, 1, 2, 2], patients, name="first"),
    )
    assert (list(data.cohort.time), list(data.cohort.event)) == ([1, 2, 3, 40], [True, False, True, False])
    assert list(data.cohort.views["genes"].values[:, 1]) == [2, -2, 0, 1]
    assert list(data.folds["first"]) == ["2", "2", "1", "1"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"genes": GENES.reset_index(drop=True)}, "views.genes: has no identifiers.*row order"),
        ({"genes": GENES.reset_index(drop=True).iloc[::-1].assign(sex=list("mmff"))}, "no identifiers"),
        ({"genes": GENES.iloc[:0]}, "views.genes: is empty"),
        ({"genes": GENES.rename("x{}".format)}, "no patient in common"),
        ({"genes": GENES.assign(EGFR=[1, "high", 2, 3])}, 'column "EGFR": "high" is not a number'),
        ({"genes": GENES.assign(OS_MONTHS=1)}, "is an outcome"),
        ({"genes": {"patches": GENES}}, "Only a table can be a DataFrame"),
        ({"clinical": CLINICAL.assign(event=[1, 2, 1, 2])}, "event_values"),
        ({"sed": 1}, 'Did you mean "seed"'),
    ],
)
def test_refusals(given, message):
    with pytest.raises(InputError, match=message):
        read(**given)


def test_a_study_keeps_the_table_as_it_was_given():
    genes = GENES.copy()
    study = corrsurv_tf.study(CLINICAL, {"genes": genes})
    genes.iloc[0, 0] = 99
    assert read_study(study).cohort.views["genes"].values[0, 0] == np.float32(1.234)
