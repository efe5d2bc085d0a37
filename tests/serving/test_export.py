import base64
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import corrsurv_tf
from corrsurv_tf.cli.main import main
from corrsurv_tf.errors import InputError
from corrsurv_tf.serving.batches import tensors
from corrsurv_tf.serving.export import export_model
from corrsurv_tf.serving.scoring import open_model
from tests.serving.trained import KINDS, PATIENTS
from tools.benchmarks.harness import peer_python

every_kind = pytest.mark.parametrize("kind", KINDS)


def c_api_job(model, inputs):
    signature = model.saved.signatures["serving_default"]
    feeds = {
        signature.inputs[name].name: {
            "shape": tensor.shape,
            "values": [
                base64.b64encode(x).decode() if tensor.dtype == object else float(x) for x in tensor.flat
            ],
        }
        for name, tensor in inputs.items()
    }
    fetches = {name: tensor.name for name, tensor in signature.outputs.items()}
    return {"folder": str(model.folder), "feeds": feeds, "fetches": fetches}


def check_in_the_c_runtime(python, models):
    """Returns that runtime's version."""
    ridge = models("ridge")
    too_wide = ridge.inputs | {"Protein": np.tile(ridge.inputs["Protein"], 2)}
    jobs = [c_api_job(models(kind), models(kind).inputs) for kind in KINDS] + [c_api_job(ridge, too_wide)]
    command = [python, "-I", Path(__file__).with_name("c_api.py")]
    done = subprocess.run(command, input=json.dumps(jobs), capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    printed = json.loads(done.stdout)
    *answers, refusal = printed["answers"]
    for kind, answer in zip(KINDS, answers, strict=True):
        assert "error" not in answer, answer["error"]
        assert np.std(answer["risk"]) > 0
        np.testing.assert_allclose(answer["risk"], models(kind).expected["risk"], atol=1e-5)
        np.testing.assert_allclose(answer["survival"], models(kind).expected["survival"].ravel(), atol=1e-5)
    assert "not compatible with expected shape" in refusal["error"]
    return printed["version"]


def test_the_c_runtime_alone_gives_the_trained_risks(models):
    check_in_the_c_runtime(sys.executable, models)


@pytest.mark.slow
def test_so_does_that_of_the_newest_tf_serving(models):
    python = peer_python("tensorflow-2.20", ("--no-deps", "--no-compile", "tensorflow==2.20.0"))
    assert check_in_the_c_runtime(python, models) == "2.20.0"


@every_kind
def test_a_patient_has_one_risk_alone_in_a_batch_and_with_any_padding(models, kind):
    model = models(kind)
    for row in range(3):
        alone = model.saved.run(tensors(model.cohort.take([row])))["risk"]
        np.testing.assert_allclose(alone, model.expected["risk"][[row]], atol=1e-5)
    padded = {name: padded_on_both_sides(tensor) for name, tensor in model.inputs.items()}
    np.testing.assert_allclose(model.saved.run(padded)["risk"], model.expected["risk"], atol=1e-5)


def padded_on_both_sides(tensor):
    if tensor.dtype != object and tensor.ndim == 2:
        return tensor
    return np.concatenate([blank(tensor), tensor, blank(tensor)], axis=1)


def blank(tensor):
    return np.full_like(tensor, b"" if tensor.dtype == object else np.nan)


@every_kind
def test_a_patient_with_no_view_has_no_risk_and_the_others_keep_theirs(models, kind):
    model = models(kind)
    inputs = {name: np.concatenate([blank(tensor[:1]), tensor[1:]]) for name, tensor in model.inputs.items()}
    outputs = model.saved.run(inputs)
    assert all(np.isnan(outputs[name][0]).all() for name in ("risk", "survival", "percentile"))
    assert (outputs["group"][0], outputs["views_used"][0].sum()) == (-1, 0)
    np.testing.assert_allclose(outputs["risk"][1:], model.expected["risk"][1:], atol=1e-5)


@every_kind
def test_an_export_holds_no_identifier_row_or_path(models, kind):
    model = models(kind)
    content = b"".join(path.read_bytes() for path in model.folder.rglob("*") if path.is_file())
    places = [model.run.parent, model.run.name, Path(corrsurv_tf.__file__).parent, sys.prefix, ".partial-"]
    assert [text for text in [*PATIENTS, *map(str, places)] if text.encode() in content] == []
    genes = model.inputs["RNA-seq"]
    assert not any(row.tobytes() in content for row in genes)
    described = model.saved.contract.views["RNA-seq"]
    assert not np.isin(np.float32(described.centre + described.spread), genes).any()
    assert len(model.saved.contract.baseline.quantiles) < len(PATIENTS)


@every_kind
def test_the_warm_up_request_runs(models, kind):
    import tensorflow as tf
    from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

    model = models(kind)
    (record,) = tf.data.TFRecordDataset(str(model.folder / "assets.extra/tf_serving_warmup_requests"))
    request = PredictionLog.FromString(record.numpy()).predict_log.request
    inputs = {name: tf.make_ndarray(tensor) for name, tensor in request.inputs.items()}
    outputs = model.saved.run(inputs, request.model_spec.signature_name)
    assert outputs["views_used"][0].all()
    assert np.isfinite(outputs["risk"][:-1]).all()


@every_kind
def test_the_graph_suits_tf_serving(models, kind):
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    model = models(kind)
    (graph,) = SavedModel.FromString((model.folder / "saved_model.pb").read_bytes()).meta_graphs
    assert not any(function.attr["_XlaMustCompile"].b for function in graph.graph_def.library.function)
    assert set(graph.signature_def["serving_default"].inputs) == set(model.saved.contract.views)
    for signature in (graph.signature_def["serving_default"], graph.signature_def["contract"]):
        for tensor in [*signature.inputs.values(), *signature.outputs.values()]:
            assert tensor.tensor_shape.dim[0].size == -1


def test_export_adds_the_next_version(models, tmp_path):
    model = models("ridge")
    for name in ("9", "notes"):
        (tmp_path / name).mkdir()
    assert main(["export", f"--model={model.run}", f"--output={tmp_path}"]) == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["10", "9", "notes"]
    np.testing.assert_allclose(
        open_model(tmp_path).score(model.cohort)["risk"], model.expected["risk"], atol=1e-5
    )


def test_an_export_that_differs_from_its_model_never_appears(models, tmp_path):
    import tensorflow as tf

    def unfaithful(inputs, training):
        risk = inputs["Protein"][:, 0] + tf.executing_eagerly() * 1.0
        return {"risk": risk, "survival": risk, "views_used": risk}

    with pytest.raises(RuntimeError, match="not exported"):
        export_model(unfaithful, models("ridge").saved.contract, tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_a_full_disk_is_named(models, tmp_path, monkeypatch, capsys):
    import tensorflow as tf

    def full(*_):
        raise tf.errors.ResourceExhaustedError(None, None, "part-0; No space left on device [Op:SaveV2]")

    run = models("ridge").run
    monkeypatch.setattr(tf.saved_model, "save", full)
    assert main(["export", f"--model={run}", f"--output={tmp_path}"]) == 1
    assert f"{tmp_path}: could not be written (No space left on device)" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_export_names_what_is_wrong_with_a_run_folder(models, tmp_path, capsys):
    command = ["export", f"--model={tmp_path}", f"--output={tmp_path / 'base'}"]
    assert main(command) == 1
    assert "has no model.keras" in capsys.readouterr().err
    shutil.copy(models("ridge").run / "contract.json", tmp_path)
    (tmp_path / "model.keras").write_bytes((models("ridge").run / "model.keras").read_bytes()[:500])
    assert main(command) == 1
    assert "model.keras: is damaged" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("saved_model.pb", b"not a graph", "damaged"),
        ("saved_model.pb", b"", "damaged"),
        ("variables/variables.index", b"", "damaged"),
        ("assets.extra/contract.json", b"[]", "damaged"),
        ("assets.extra/contract.json", b'{"format_version": 999}', "newer corrsurv"),
    ],
)
def test_a_damaged_or_newer_export_is_named(models, tmp_path, file, content, message):
    folder = shutil.copytree(models("ridge").folder, tmp_path / "1")
    (folder / file).write_bytes(content)
    with pytest.raises(InputError, match=message):
        open_model(folder)
