"""The client against a stand-in server, which passes requests to the local server or misbehaves."""

import http.server
import json
import socket
import subprocess
import sys
import threading

import numpy as np
import pytest

from corrsurv_tf.errors import InputError
from corrsurv_tf.serving import client
from corrsurv_tf.serving.scoring import open_model
from tests.serving.http_calls import call


class StandIn(http.server.BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or None
        self.server.seen.append((self.path, body))
        status, content = (
            self.server.script.pop(0) if self.server.script else call(self.server.to + self.path, body)
        )
        self.send_response(status)
        self.send_header("Location", self.server.to + self.path)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    do_GET = do_POST = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def stand_in(served):
    with http.server.HTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.seen, server.script = [], []
        server.to = served("patch").removesuffix("/v1/models/corrsurv")
        server.url = f"http://127.0.0.1:{server.server_port}/v1/models/corrsurv"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(client, "_RETRIES", client._RETRIES.new(backoff_factor=0))


def test_requests_hold_no_identifier_and_keep_to_one_version(stand_in, models):
    open_model(stand_in.url + ":predict").score(models("patch").cohort)
    assert {path for path, body in stand_in.seen if body} == {"/v1/models/corrsurv/versions/1:predict"}
    assert sorted(json.loads(stand_in.seen[-1][1])["inputs"]) == ["RNA-seq", "image"]
    assert "Case-" not in str(stand_in.seen)


def test_a_busy_server_is_tried_again_a_few_times(stand_in, models):
    scorer, model = open_model(stand_in.url), models("patch")
    stand_in.script += [(503, {"error": "busy"})] * 3
    np.testing.assert_allclose(scorer.score(model.cohort)["risk"], model.expected["risk"], atol=1e-5)
    stand_in.script += [(503, {"error": "busy"})] * 5
    with pytest.raises(InputError, match="status 503, 'busy'"):
        scorer.score(model.cohort)
    assert len(stand_in.script) == 1


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((307, {}), "never followed"),
        ((400, {"error": "a bad patch"}), r"(?s)Case-7000.*a bad patch"),
        ((404, {"error": "gone"}), "version changed"),
        ((200, "a web page"), "not as TF Serving does"),
        ((200, {"outputs": {"risk": [1.0]}}), "not one row of outputs for each patient"),
    ],
)
def test_a_wrong_answer_stops_the_run_at_once(stand_in, models, answer, message):
    scorer = open_model(stand_in.url)
    stand_in.seen.clear()
    stand_in.script.append(answer)
    with pytest.raises(InputError, match=message):
        scorer.score(models("patch").cohort)
    assert len(stand_in.seen) == 1


def test_a_silent_or_absent_server_is_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/v1/models/corrsurv"
        with pytest.raises(InputError, match="Is the server running"):
            open_model(url, timeout=0.5)
        unused.listen()
        with pytest.raises(InputError, match=r"no answer in 0\.05 s"):
            open_model(url, timeout=0.05)


def test_a_wrong_url_is_explained(served):
    with pytest.raises(InputError, match="has the form"):
        open_model(served("patch").removesuffix("/v1/models/corrsurv"))
    with pytest.raises(InputError, match='The model here is "corrsurv"'):
        open_model(served("patch") + "2")


def test_predicting_through_a_server_imports_no_tensorflow(served, models, tmp_path):
    arguments = ["predict", f"--model={served('patch')}", f"--config={models('patch').study}"]
    program = (
        "import sys; from corrsurv_tf.cli.main import main\n"
        "assert main(sys.argv[1:]) == 0 and not {'tensorflow', 'keras'} & set(sys.modules)"
    )
    subprocess.run(
        [sys.executable, "-c", program, *arguments, f"--output={tmp_path / 'risks.csv'}"], check=True
    )
