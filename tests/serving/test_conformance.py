"""TF Serving's REST API (tensorflow_serving/g3doc/api_rest.md), as any server of an export must answer it.

To run these against the real server too, set CORRSURV_MODEL_SERVER to the path of tensorflow_model_server.
That is opt-in because its ports listen on every interface.
"""

import contextlib
import functools
import json
import os
import socket
import subprocess

import numpy as np
import pytest
import urllib3

from corrsurv_tf.serving.scoring import open_model
from tests.serving.http_calls import call, columns, instances

both_kinds = pytest.mark.parametrize("kind", ["table", "patch"])


@contextlib.contextmanager
def model_server(binary, base):
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        grpc, rest = first.getsockname()[1], second.getsockname()[1]
    flags = [
        f"--port={grpc}",
        f"--rest_api_port={rest}",
        "--model_name=corrsurv",
        f"--model_base_path={base}",
    ]
    url = f"http://127.0.0.1:{rest}/v1/models/corrsurv"
    with subprocess.Popen([binary, *flags]) as process:
        try:
            urllib3.request("GET", url, retries=urllib3.Retry(60, backoff_factor=1, backoff_max=1))
            yield url
        finally:
            process.terminate()


@pytest.fixture(scope="module", params=["local", "tensorflow_model_server"])
def url_of(request, models, served):
    if request.param == "local":
        yield served
        return
    if not (binary := os.environ.get("CORRSURV_MODEL_SERVER")):
        pytest.skip("CORRSURV_MODEL_SERVER is not set")
    with contextlib.ExitStack() as servers:
        yield functools.cache(
            lambda kind: servers.enter_context(model_server(binary, models(kind).folder.parent))
        )


@pytest.mark.parametrize("suffix", ["", "/versions/1"])
def test_status(url_of, suffix):
    available = {"version": "1", "state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
    assert call(url_of("table") + suffix) == (200, {"model_version_status": [available]})


@pytest.mark.parametrize("suffix", ["/metadata", "/versions/1/metadata"])
def test_metadata(url_of, suffix):
    status, answer = call(url_of("patch") + suffix)
    assert (status, answer["model_spec"]) == (200, {"name": "corrsurv", "signature_name": "", "version": "1"})
    signatures = answer["metadata"]["signature_def"]["signature_def"]
    described = {
        name: (tensor["dtype"], [dimension["size"] for dimension in tensor["tensor_shape"]["dim"]])
        for name, tensor in signatures["serving_default"]["inputs"].items()
    }
    assert described == {"image": ("DT_STRING", ["-1", "-1"]), "RNA-seq": ("DT_FLOAT", ["-1", "8"])}
    assert {"risk", "survival", "views_used", "group", "percentile"} <= set(
        signatures["serving_default"]["outputs"]
    )
    assert signatures["contract"]["method_name"] == "tensorflow/serving/predict"


@both_kinds
@pytest.mark.parametrize("suffix", [":predict", "/versions/1:predict"])
def test_rows_are_answered_by_predictions(url_of, models, kind, suffix):
    status, answer = call(url_of(kind) + suffix, {"instances": instances(models(kind).inputs)})
    assert (status, list(answer)) == (200, ["predictions"])
    for name, expected in models(kind).expected.items():
        np.testing.assert_allclose([row[name] for row in answer["predictions"]], expected[:4], 1e-4, 1e-5)


@both_kinds
@pytest.mark.parametrize("named", [{}, {"signature_name": "serving_default"}, {"signature_name": ""}])
def test_columns_are_answered_by_outputs(url_of, models, kind, named):
    status, answer = call(url_of(kind) + ":predict", {"inputs": columns(models(kind).inputs)} | named)
    assert (status, list(answer)) == (200, ["outputs"])
    for name, expected in models(kind).expected.items():
        np.testing.assert_allclose(answer["outputs"][name], expected[:4], 1e-4, 1e-5)


@pytest.mark.parametrize(
    ("request_key", "value", "answer_key"),
    [
        ("inputs", [0], "outputs"),
        ("inputs", {"ignored": [0]}, "outputs"),
        ("instances", [0], "predictions"),
        ("instances", [{"ignored": 0}], "predictions"),
    ],
)
def test_a_single_input_needs_no_name_and_a_single_output_has_none(
    url_of, models, request_key, value, answer_key
):
    answer = call(url_of("table") + ":predict", {"signature_name": "contract", request_key: value})
    assert answer == (
        200,
        {answer_key: [(models("table").folder / "assets.extra/contract.json").read_text()]},
    )


def test_numbers_may_be_whole_exponents_or_not_finite(url_of):
    def risk(values):
        body = f'{{"instances": [{{"image": [""], "RNA-seq": {values}}}]}}'
        return call(url_of("patch") + ":predict", body.encode())[1]["predictions"][0]["risk"]

    plain = risk(json.dumps([8.0, 7.5, np.nan, np.nan, np.nan, 9.0, 9.0, 9.0]))
    assert risk("[8, 75e-1, NaN, Infinity, -Infinity, 9, 9, 9]") == plain
    assert np.isfinite(plain)
    assert np.isnan(risk(json.dumps([np.nan] * 8)))


GENES = [8.0] * 8
PATIENT = {"image": [""], "RNA-seq": GENES}
MALFORMED = {
    "empty": b"",
    "cut short": b'{"instances": [',
    "no object": [PATIENT],
    "neither form": {},
    "both forms": {"instances": [PATIENT], "inputs": {"image": [[""]], "RNA-seq": [GENES]}},
    "no instance": {"instances": []},
    "instances that are no list": {"instances": PATIENT},
    "unknown signature": {"signature_name": "nope", "instances": [PATIENT]},
    "signature that is no text": {"signature_name": 1, "instances": [PATIENT]},
    "row without an input": {"instances": [{"RNA-seq": GENES}]},
    "row with an unknown input": {"instances": [PATIENT | {"patient_id": "a"}]},
    "columns without an input": {"inputs": {"RNA-seq": [GENES]}},
    "no names for two inputs": {"instances": [GENES]},
    "unequal instances": {"instances": [PATIENT, PATIENT | {"image": ["", ""]}]},
    "ragged column": {"inputs": {"image": [[""], [""]], "RNA-seq": [GENES, GENES[1:]]}},
    "unequal patients": {"inputs": {"image": [[""]], "RNA-seq": [GENES, GENES]}},
    "too few features": {"instances": [PATIENT | {"RNA-seq": GENES[1:]}]},
    "too many features": {"instances": [PATIENT | {"RNA-seq": [*GENES, 1.0]}]},
    "text for a number": {"instances": [PATIENT | {"RNA-seq": ["8.0", *GENES[1:]]}]},
    "null for a number": {"instances": [PATIENT | {"RNA-seq": [None, *GENES[1:]]}]},
    "true for a number": {"instances": [PATIENT | {"RNA-seq": [True, *GENES[1:]]}]},
    "number for a patch": {"instances": [PATIENT | {"image": [1]}]},
    "bad base64": {"instances": [PATIENT | {"image": [{"b64": "!!!!"}]}]},
    "no image": {"instances": [PATIENT | {"image": [{"b64": "aGVsbG8="}]}]},
}


@pytest.mark.parametrize("fault", MALFORMED)
def test_a_malformed_request_is_a_400(url_of, fault):
    status, answer = call(url_of("patch") + ":predict", MALFORMED[fault])
    assert (status, list(answer)) == (400, ["error"])


@pytest.mark.parametrize(
    ("method", "suffix", "expected"),
    [
        ("GET", "2", 404),
        ("GET", "2/metadata", 404),
        ("POST", "2:predict", 404),
        ("GET", "/versions/9", 404),
        ("GET", "/versions/9/metadata", 404),
        ("POST", "/versions/9:predict", 404),
        ("POST", "/versions/one:predict", 400),
        ("POST", "/labels/stable:predict", 400),
        ("GET", ":predict", 400),
        ("POST", "", 400),
        ("POST", ":classify", 400),
    ],
)
def test_a_wrong_url(url_of, method, suffix, expected):
    status, answer = call(url_of("patch") + suffix, {"instances": [PATIENT]} if method == "POST" else None)
    assert (status, list(answer)) == (expected, ["error"])


@both_kinds
def test_our_client_gets_the_trained_risks(url_of, models, kind):
    scores = open_model(url_of(kind)).score(models(kind).cohort)
    np.testing.assert_allclose(scores["risk"], models(kind).expected["risk"], atol=1e-5)
