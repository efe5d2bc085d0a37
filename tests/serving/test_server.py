"""What the local server does beyond TF Serving's API: versions, limits and privacy."""

import concurrent.futures
import gzip
import http.client
import io
import json
import shutil
import socket
import time
import urllib.parse

import numpy as np
import pytest
from PIL import Image

from corrsurv_tf.api.serve import serve
from corrsurv_tf.cli.main import main
from corrsurv_tf.serving import answers, server
from corrsurv_tf.serving.repository import Repository
from tests.serving.http_calls import b64, call, instances


def png(size):
    encoded = io.BytesIO()
    Image.new("1", (size, size)).save(encoded, "PNG")
    return encoded.getvalue()


def with_patches(*patches):
    return {"instances": [{"image": list(map(b64, patches)), "RNA-seq": [8] * 8}]}


def test_a_new_version_takes_over_and_no_request_is_dropped(models, tmp_path, monkeypatch):
    monkeypatch.setattr(server, "POLL_SECONDS", 0.05)
    old, new = models("table"), models("ridge")
    shutil.copytree(old.folder, tmp_path / "1")
    body = {"instances": instances(old.inputs, slice(1))}
    old_risk, new_risk = (pytest.approx(model.expected["risk"][0], abs=1e-5) for model in (old, new))

    def risk(url):
        return call(url + ":predict", body)[1]["predictions"][0]["risk"]

    def until_it_changes(url):
        for _ in range(3000):
            if (answer := risk(url)) != old_risk:
                break
            time.sleep(0.02)
        return answer

    with serve(tmp_path, port=0) as url, concurrent.futures.ThreadPoolExecutor(4) as clients:
        assert risk(url) == old_risk
        last_answers = clients.map(until_it_changes, [url] * 4)
        shutil.copytree(new.folder, tmp_path / "2")
        assert list(last_answers) == [new_risk] * 4
        assert risk(url + "/versions/1") == old_risk


def test_a_damaged_version_waits_until_it_is_mended(models, tmp_path, messages):
    def states():
        repository.refresh()
        return {
            row["version"]: row["state"] for row in answers.status(repository, None)["model_version_status"]
        }

    whole = models("ridge").folder
    shutil.copytree(whole, tmp_path / "1")
    repository = Repository(tmp_path)
    shutil.copytree(whole, tmp_path / "2")
    (weights,) = (tmp_path / "2/variables").glob("*.data-*")
    weights.write_bytes(weights.read_bytes()[:20])
    assert states() == states() == {"2": "END", "1": "AVAILABLE"}
    assert sum("Version 2 was not loaded" in line for line in messages) == 1

    shutil.copytree(whole, tmp_path / "2", dirs_exist_ok=True)
    assert states() == {"2": "AVAILABLE", "1": "AVAILABLE"}
    shutil.rmtree(tmp_path / "2")
    assert states() == {"1": "AVAILABLE"}
    shutil.rmtree(tmp_path / "1")
    assert states() == {"1": "AVAILABLE"}


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:8501", 200), ("LOCALHOST", 200), ("example.test", 403), ("127.0.0.1.example.test:80", 403)],
)
def test_only_requests_addressed_to_this_machine_are_answered(served, host, status):
    assert served("table").startswith("http://127.0.0.1:")
    assert call(served("table"), headers={"Host": host})[0] == status


def test_an_oversized_body_is_refused_before_it_is_sent(served):
    url = urllib.parse.urlsplit(served("table"))
    connection = http.client.HTTPConnection(url.netloc, timeout=30)
    connection.request("POST", url.path + ":predict", headers={"Content-Length": str(65 * 2**20)})
    response = connection.getresponse()
    assert (response.status, "64 MB" in json.load(response)["error"]) == (413, True)
    connection.close()


def test_the_limit_holds_for_chunked_and_compressed_bodies(models):
    body = json.dumps({"instances": instances(models("ridge").inputs)}).encode()
    zipped = {"Content-Encoding": "gzip"}
    with serve(models("ridge").run, port=0, max_request_mb=1) as url:
        for padding, status in [(b"", 200), (b" " * 2**20, 413)]:
            assert call(url + ":predict", iter([body, padding]))[0] == status
            assert call(url + ":predict", gzip.compress(body + padding), headers=zipped)[0] == status


@pytest.mark.parametrize(
    "body",
    [
        pytest.param(b'{"instances": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", id="deep"),
        pytest.param(
            b'{"inputs": {"image": [[""]], "RNA-seq": ' + b"[" * 200 + b"]" * 200 + b"}}", id="nested"
        ),
        pytest.param(b'{"instances": [' + b"[]," * 2_000_000 + b"[]]}", id="many lists"),
        pytest.param(b'{"instances": [' + b"9" * 5000 + b"]}", id="long number"),
        pytest.param(b'{"signature_name": "contract", "inputs": [0, 0]}', id="many contracts"),
        pytest.param(b'{"instances": "\xff"}', id="not text"),
    ],
)
def test_a_body_that_would_exhaust_the_parser_is_a_400(served, body):
    assert call(served("patch") + ":predict", body)[0] == 400


@pytest.mark.parametrize("size", [32, 65, 14_000])
def test_a_patch_of_another_size_is_refused_by_its_header(served, size):
    status, answer = call(served("patch") + ":predict", with_patches(png(64), png(size)))
    assert status == 400
    assert "must be a whole JPEG or PNG of 64 x 64" in answer["error"]


def test_too_many_patches_are_refused(served, monkeypatch):
    monkeypatch.setattr(answers, "MOST_PIXELS", 2 * 64 * 64)
    assert call(served("patch") + ":predict", with_patches(png(64), png(64), b""))[0] == 200
    assert call(served("patch") + ":predict", with_patches(*[png(64)] * 3))[0] == 413


def test_no_patches_at_all_is_a_missing_view(served):
    assert call(served("patch") + ":predict", with_patches()) == call(
        served("patch") + ":predict", with_patches(b"")
    )


def test_a_patch_that_is_cut_short_is_a_400(served, models):
    patch = models("patch").inputs["image"][0, 0]
    assert call(served("patch") + ":predict", with_patches(patch[: len(patch) // 2]))[0] == 400


def test_nothing_of_a_request_is_logged_or_echoed(served, capfd, caplog):
    url = served("patch")
    secret = "Case-7001"
    answered = [
        call(url + ":predict", {"instances": [{"image": [""], "RNA-seq": [secret] * 8}]}),
        call(url + ":predict", {"instances": [{"image": [secret], "RNA-seq": [np.nan] * 8}]}),
        call(f"{url}/{secret}"),
    ]
    with socket.create_connection(("127.0.0.1", urllib.parse.urlsplit(url).port), timeout=30) as connection:
        connection.sendall(f"POST / HTTP/1.1\r\n{secret} is no header\r\n\r\n".encode())
        assert b" 400 " in connection.recv(100)
    assert secret not in f"{answered} {capfd.readouterr()} {caplog.text}"


def test_serve_says_why_it_cannot_start(models, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    assert main(["serve", f"--model={tmp_path}"]) == 1
    assert "there is no model here" in capsys.readouterr().err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["serve", f"--model={models('ridge').run}", f"--port={taken.getsockname()[1]}"]) == 1
    assert "Choose another --port" in capsys.readouterr().err
