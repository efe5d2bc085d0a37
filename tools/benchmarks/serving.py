"""A model of table views on loopback: one patient's round trip, a minute under load, and 100,000 patients."""

import collections
import concurrent.futures
import contextlib
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import pyarrow.csv
import urllib3
import yaml

from corrsurv_tf.runtime import start_tensorflow
from tools.benchmarks.harness import ROOT, Row, median_seconds, verb

WIDTHS = {"image": 50, "protein": 150}
CLIENTS, LOAD_SECONDS, MOST_REQUESTS = 32, 60, 20_000
MALFORMED = (
    b"",
    b'{"instances": [',
    b'{"instances": [{"image": [1]}]}',
    b"[" * 5000,
    b'{"inputs": {"image": 1}}',
)

Views = dict[str, np.ndarray]


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        study, views = write_study(folder / "training", 400)
        runs = [folder / "corrsurv", folder / "ridge_cox"]
        for output in runs:
            verb("train", f"--config={study}", f"--method={output.name}", f"--output={output}")
        first, second = map(load_keras, runs)
        risks = [np.asarray(model(views)["risk"]) for model in (first, second)]
        verb("export", f"--model={runs[1]}", f"--output={folder / 'next'}")

        with server(runs[0]) as (url, process):
            yield round_trip(url, first, views)
            yield under_load(url, process, views, risks, (folder / "next/1", runs[0] / "saved_model/2"))

        study, _ = write_study(folder / "many", 100_000)
        model = runs[0] / "saved_model/1"
        seconds, peak = verb(
            "predict", f"--model={model}", f"--config={study}", f"--output={folder / 'risks.csv'}"
        )
        scored = pyarrow.csv.read_csv(folder / "risks.csv")["risk"].drop_null()
        assert len(scored) == 100_000
        yield Row(f"predict, 100,000 patients of {sum(WIDTHS.values())} features", seconds, peak_mb=peak)


def write_study(folder: Path, patients: int) -> tuple[Path, Views]:
    """Simulated patients, whose views share one cause of risk."""
    folder.mkdir()
    random = np.random.default_rng(0)
    cause = random.normal(size=patients)
    views = {
        name: (random.normal(size=(patients, width)) + np.outer(cause, np.arange(width) < 10)).round(3)
        for name, width in WIDTHS.items()
    }
    tables = {
        name: {f"{name}_{at}": column for at, column in enumerate(view.T)} for name, view in views.items()
    }
    time_to_event = np.ceil(365 * random.exponential(np.exp(-cause)))
    tables["clinical"] = {"time": time_to_event, "event": 1 * (random.random(patients) < 0.7)}
    for name, columns in tables.items():
        table = pyarrow.table({"patient_id": [f"P{row}" for row in range(patients)], **columns})
        pyarrow.csv.write_csv(table, folder / f"{name}.csv")
    study = {
        "clinical": {"path": "clinical.csv", "id": "patient_id", "time": "time", "event": "event"},
        "views": {name: {"table": f"{name}.csv"} for name in views},
    }
    (folder / "study.yaml").write_text(yaml.safe_dump(study))
    return folder / "study.yaml", {name: view.astype(np.float32) for name, view in views.items()}


def load_keras(run_folder: Path) -> Any:
    start_tensorflow()
    import keras

    import corrsurv_tf.layers  # noqa: F401

    return keras.saving.load_model(run_folder / "model.keras")


@contextlib.contextmanager
def server(model: Path) -> Iterator[tuple[str, subprocess.Popen]]:
    command = [sys.executable, "-m", "corrsurv_tf", "serve", f"--model={model}", "--port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=ROOT) as process:
        try:
            url = next(found[1] for line in process.stderr if (found := re.match(r"Serving (\S+)", line)))
            yield f"{url}:predict", process
        finally:
            process.terminate()


def request(views: Views, patient: int) -> bytes:
    return json.dumps(
        {"instances": [{name: view[patient].tolist() for name, view in views.items()}]}
    ).encode()


def round_trip(url: str, model: Any, views: Views) -> Row:
    pool, one = (
        urllib3.PoolManager(retries=False, timeout=30),
        {name: view[:1] for name, view in views.items()},
    )
    ours = median_seconds(
        lambda: pool.request("POST", url, body=request(views, 0)).json()["predictions"], 200
    )
    theirs = median_seconds(lambda: model.predict(one, verbose=0), 20)
    return Row("one patient over REST", ours, "Keras model.predict, in process", theirs)


def under_load(
    url: str, process: subprocess.Popen, views: Views, risks: list[np.ndarray], move: tuple[Path, Path]
) -> Row:
    """Halfway, `move` brings in the second model."""
    deadline, memory = time.monotonic() + LOAD_SECONDS, []
    with concurrent.futures.ThreadPoolExecutor(CLIENTS) as clients:
        jobs = [clients.submit(client, url, views, risks, deadline, seed) for seed in range(CLIENTS)]
        for sixth in range(1, 7):
            time.sleep(LOAD_SECONDS / 6)
            memory.append(int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(process.pid)])) / 1024)
            if sixth == 3:
                move[0].rename(move[1])
    counts = sum((job.result() for job in jobs), collections.Counter())
    outcomes = ", ".join(
        f"{counts[key]:,} {key}" for key in ("by version 1", "by version 2", "refused", "wrong", "failed")
    )
    note = f"{outcomes}; MB every 10 s: {' '.join(f'{each:.0f}' for each in memory)}"
    return Row(f"{CLIENTS} clients, a version change halfway", LOAD_SECONDS, peak_mb=max(memory), note=note)


def client(
    url: str, views: Views, risks: list[np.ndarray], deadline: float, seed: int
) -> collections.Counter:
    """One request in ten is malformed. A right answer is this patient's, by no older a version."""
    pool, random = urllib3.PoolManager(retries=False, timeout=30), np.random.default_rng(seed)
    counts, version = collections.Counter(), 0
    while time.monotonic() < deadline and counts.total() < MOST_REQUESTS:
        malformed, patient = random.random() < 0.1, random.integers(len(risks[0]))
        body = MALFORMED[patient % len(MALFORMED)] if malformed else request(views, patient)
        try:
            response = pool.request("POST", url, body=body)
        except urllib3.exceptions.HTTPError:
            counts["failed"] += 1
            continue
        if malformed:
            counts["refused" if response.status == 400 else "wrong"] += 1
        elif response.status != 200:
            counts["failed"] += 1
        else:
            risk = response.json()["predictions"][0]["risk"]
            matches = [at for at in range(version, len(risks)) if abs(risk - risks[at][patient]) < 1e-5]
            version = min(matches, default=version)
            counts[f"by version {version + 1}" if matches else "wrong"] += 1
    return counts
