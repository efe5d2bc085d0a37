import numpy as np
import pytest
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

from corrsurv_tf.cohort.reading import read_study
from corrsurv_tf.config.loading import load_study
from corrsurv_tf.errors import InputError
from corrsurv_tf.methods.interface import Folders
from corrsurv_tf.methods.registry import choose
from corrsurv_tf.training import stages
from corrsurv_tf.training.validation import effective_rank


@pytest.fixture(scope="module")
def run(simulated, tmp_path_factory):
    study = load_study(simulated, ["training.epochs=4", "training.batch=10", "training.patches=2"])
    cohort, folder = read_study(study).cohort, tmp_path_factory.mktemp("run")
    method = choose("deepcorrsurv", list(cohort.views)).build(study)
    return method, cohort, method.fit(cohort, Folders(folder / "board", folder / "checkpoints")), folder


@pytest.mark.parametrize("validations", [2, 7], ids=["in stage 1", "in stage 2"])
def test_an_interrupted_fit_resumes_to_the_same_result(run, tmp_path, monkeypatch, validations):
    method, cohort, whole, _ = run
    calls, validate = [], stages.validate

    def interrupted(*arguments):
        calls.append(None)
        if len(calls) == validations + 1:
            raise KeyboardInterrupt
        return validate(*arguments)

    monkeypatch.setattr(stages, "validate", interrupted)
    monkeypatch.setattr(stages, "_SECONDS_PER_CHECKPOINT", 0)
    with pytest.raises(KeyboardInterrupt):
        method.fit(cohort, Folders(checkpoints=tmp_path))
    resumed = method.fit(cohort, Folders(checkpoints=tmp_path))
    assert len(calls) == 8 + 1
    assert resumed.details == whole.details
    np.testing.assert_array_equal(resumed.risk(cohort), whole.risk(cohort))


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_damaged_checkpoint_is_named(run, tmp_path, kept):
    method, cohort, _, folder = run
    content = (folder / "checkpoints" / "correlation.npz").read_bytes()
    (tmp_path / "correlation.npz").write_bytes(content[: int(kept * len(content))])
    with pytest.raises(InputError, match=r"correlation\.npz: this checkpoint is damaged"):
        method.fit(cohort, Folders(checkpoints=tmp_path))


def test_a_damaged_patch_is_named(run):
    method, cohort, _, _ = run
    path = cohort.views["image"].paths[5][1]
    content = path.read_bytes()
    try:
        path.write_bytes(content[: len(content) * 3 // 4])
        with pytest.raises(InputError, match=path.name):
            method.fit(cohort)
    finally:
        path.write_bytes(content)


def test_tensorboard_has_each_stages_curves_and_no_path_or_patient(run, simulated):
    *_, fitted, folder = run
    watched = {
        "correlation": ["validation_correlation", "effective_rank"],
        "survival": ["validation_c_index"],
    }
    for stage, curves in zip(watched, fitted.details["stages"], strict=True):
        events = EventAccumulator(str(folder / "board" / stage)).Reload()
        assert b"batch: 10" in events.Tensors("settings")[0].tensor_proto.string_val[0]
        for name in ["loss", "validation_loss", *watched[stage]]:
            logged = events.Tensors(f"simulated_{stage}/{name}")
            assert [event.step for event in logged] == [1, 2, 3, 4]
            assert events.SummaryMetadata(f"simulated_{stage}/{name}").plugin_data.plugin_name == "scalars"
            assert logged[-1].tensor_proto.float_val == pytest.approx([curves[name][-1]])
        (file,) = (folder / "board" / stage).iterdir()
        assert b"SIM-" not in file.read_bytes() and bytes(simulated.parent) not in file.read_bytes()


def test_effective_rank_counts_distinct_signals():
    signals = np.random.default_rng(0).normal(size=(2000, 3))
    assert effective_rank(signals[:, [0, 0, 0]]) == pytest.approx(1, abs=1e-6)
    assert effective_rank(signals[:, [0, 1, 2, 0, 1, 2]]) == pytest.approx(3, abs=0.01)
