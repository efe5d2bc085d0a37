"""The files in export/, and the examples in docs/serving.md."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format, wrappers_pb2

from corrsurv_tf import prepare
from corrsurv_tf.cohort.simulated import write_simulated_study
from corrsurv_tf.config.loading import load_study
from corrsurv_tf.serving.batches import BATCH_PATIENTS
from corrsurv_tf.serving.repository import KEPT
from tests.serving.http_calls import call

EXPORT = Path(__file__).parents[2] / "export"
INT64 = ".google.protobuf.Int64Value"
# tensorflow-serving-api leaves these messages out. Their fields are those of TF Serving's
# session_bundle_config.proto and monitoring_config.proto.
MESSAGES = {
    "BatchingParameters": dict.fromkeys(
        ["max_batch_size", "batch_timeout_micros", "max_enqueued_batches", "num_batch_threads"], INT64
    ),
    "PrometheusConfig": {"enable": "TYPE_BOOL", "path": "TYPE_STRING"},
    "MonitoringConfig": {"prometheus_config": ".PrometheusConfig"},
}


def parse(file, message_name):
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(wrappers_pb2.DESCRIPTOR.serialized_pb)
    proto = descriptor_pb2.FileDescriptorProto(
        name="configs.proto", dependency=[wrappers_pb2.DESCRIPTOR.name]
    )
    for name, fields in MESSAGES.items():
        message = proto.message_type.add(name=name)
        for number, (field, kind) in enumerate(fields.items(), 1):
            message.field.add(name=field, number=number, **{"type_name" if "." in kind else "type": kind})
    pool.Add(proto)
    empty = message_factory.GetMessageClass(pool.FindMessageTypeByName(message_name))()
    return text_format.Parse((EXPORT / file).read_text(), empty)


def service(file):
    return yaml.safe_load((EXPORT / file).read_text())["services"]["corrsurv"]


def test_the_model_config_serves_the_mounted_folder_as_the_local_server_does():
    from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

    parsed = text_format.Parse((EXPORT / "models.config").read_text(), ModelServerConfig())
    (model,) = parsed.model_config_list.config
    assert (model.name, model.model_version_policy.latest.num_versions) == ("corrsurv", KEPT)
    assert any(volume.endswith(f":{model.base_path}:ro") for volume in service("compose.yaml")["volumes"])


def test_batching_takes_our_clients_batches_and_never_pads():
    assert parse("batching.config", "BatchingParameters").max_batch_size.value >= BATCH_PATIENTS


def test_monitoring_is_on():
    assert parse("monitoring.config", "MonitoringConfig").prometheus_config.enable


def test_compose_binds_to_loopback_and_mounts_every_config():
    plain, batching = service("compose.yaml"), service("compose.batching.yaml")
    assert plain["ports"] == ["127.0.0.1:8501:8501"]
    assert not any("batching" in flag for flag in plain["command"])
    assert batching["command"][: len(plain["command"])] == plain["command"]
    for name in [flag.split("=/config/")[1] for flag in batching["command"] if "=/config/" in flag]:
        assert (EXPORT / name).is_file()
        assert f"./{name}:/config/{name}:ro" in plain["volumes"] + batching["volumes"]


def test_the_example_request_fits_the_demo(tmp_path):
    data, (choice,) = prepare.load(load_study(write_simulated_study(tmp_path, patients=40), []), ["corrsurv"])
    (patient,) = json.loads((EXPORT / "example_request.json").read_text())["instances"]
    assert tuple(patient) == tuple(choice.views)
    for name in ("proteins", "covariates"):
        assert len(patient[name]) == len(data.cohort.views[name].features)


@pytest.mark.parametrize("kind", ["table", "patch", "embedding"])
def test_every_export_has_an_example_request_of_its_own(models, served, kind):
    body = (models(kind).folder / "assets.extra/example_request.json").read_bytes()
    status, answer = call(served(kind) + ":predict", body)
    assert (status, np.all(answer["outputs"]["views_used"])) == (200, True)


def test_the_python_example_gives_the_trained_risks(models, served):
    model = models("patch")
    page = (EXPORT.parent / "docs/serving.md").read_text()
    program = re.search(r"```python\n(import json.*?)```", page, re.DOTALL)[1]
    for theirs, ours in {
        "http://127.0.0.1:8501/v1/models/corrsurv": served("patch"),
        "proteins.csv": str(model.study.with_name("rna.csv")),
        '"proteins"': '"RNA-seq"',
    }.items():
        program = program.replace(theirs, ours)
    exec(program, names := {})
    expected = model.saved.run(model.inputs | {"image": np.full((len(model.cohort), 1), b"", object)})["risk"]
    np.testing.assert_allclose(names["risks"][model.cohort.patients], expected, atol=1e-5)
