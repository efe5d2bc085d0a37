import dataclasses

import numpy as np
import pytest
from PIL import Image

from corrsurv_tf.baseline import fit_baseline
from corrsurv_tf.cohort.reading import read_study
from corrsurv_tf.cohort.views import PatchView
from corrsurv_tf.config.loading import load_study
from corrsurv_tf.config.study import Study
from corrsurv_tf.serving.contracts import make_contract
from corrsurv_tf.serving.drift import centre_and_spread, far_outside
from tests.cohorts import cohort_with, table


def compare(training, new):
    cohort = cohort_with({"genes": training}, np.zeros(len(training.present)))
    baseline = fit_baseline(cohort.time, cohort.event, np.zeros(len(cohort)))
    contract = make_contract(Study(), cohort, "cnn_surv", ["genes"], baseline, [100])
    outside, sentences = far_outside(contract, cohort_with({"genes": new}, np.zeros(len(new.present))))
    return outside[:, 0], " ".join(sentences)


def logged(patients, seed):
    return np.random.default_rng(seed).normal(np.linspace(4, 12, 40), 1, (patients, 40))


def mutations(patients, seed):
    return 1.0 * (np.random.default_rng(seed).random((patients, 3)) < 0.02)


@pytest.mark.parametrize("patients", [1, 12, 300])
@pytest.mark.parametrize("draw", [logged, mutations, lambda *given: np.exp2(logged(*given))])
def test_patients_like_the_training_ones_pass_quietly(draw, patients):
    for seed in range(1, 6):
        outside, said = compare(table(draw(300, 0)), table(draw(patients, seed)))
        assert (outside.any(), said) == (False, "")


def test_one_unlogged_patient_is_named():
    new = logged(30, 1)
    new[7] = np.exp2(new[7])
    outside, said = compare(table(logged(300, 0)), table(new))
    assert list(np.flatnonzero(outside)) == [7]
    assert "1 of 30 patients: P0007" in said


@pytest.mark.parametrize(
    ("training", "new"),
    [
        pytest.param(np.exp2(logged(300, 0)), logged(30, 1), id="logged for a model of counts"),
        pytest.param(logged(300, 0), logged(30, 1) + 3, id="another platform"),
    ],
)
def test_a_whole_cohort_on_another_scale(training, new):
    assert "features are on another scale" in compare(table(training), table(new))[1]


def test_one_feature_in_other_units_is_named():
    new = logged(30, 1)
    new[:, 5] *= 365
    assert "1 of 40 features are on another scale: f5)" in compare(table(logged(300, 0)), table(new))[1]


def test_patches_of_another_colour(tmp_path):
    def view(name, colours):
        paths = [tmp_path / f"{name}{index}.jpg" for index in range(len(colours))]
        for path, colour in zip(paths, colours, strict=True):
            Image.new("RGB", (32, 32), tuple(map(int, colour))).save(path)
        return PatchView(tuple((path,) for path in paths), 32)

    pink = np.random.default_rng(0).normal([200, 140, 190], 10, (30, 3))
    outside, said = compare(view("training", pink), view("new", [pink[0], (120, 70, 30)]))
    assert (list(outside), "stain" in said) == ([False, True], True)


def test_the_summary_gives_no_patient_away():
    values = np.full((50, 5), np.nan)
    values[:, 0] = np.random.default_rng(0).normal(61.37, 9, 50)
    values[:3, 1] = [1.1, 2.2, 3.3]  # measured in few
    values[:, 2] = 7.25  # the same in all
    values[:, 3] = np.arange(50) == 0  # one carrier
    values[:, 4] = np.arange(50) % 3
    view = dataclasses.replace(table(values), levels={"f4": ("a", "b", "c")})
    assert centre_and_spread(view) == ((64.0, None, None, 0.5, None), (8.0, None, None, 0.5, None))


def test_real_proteins_pass_quietly_until_they_are_unlogged(shared):
    proteins = read_study(load_study(shared / "tasks/kirc_rppa.yaml", [])).cohort.views["rppa"].values
    assert compare(table(proteins[::2]), table(proteins[1::2]))[1] == ""
    assert "far outside" in compare(table(proteins[::2]), table(np.exp2(proteins[1::2])))[1]
