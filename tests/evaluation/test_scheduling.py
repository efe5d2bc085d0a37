import os
import select
import subprocess
import sys
from pathlib import Path

import pytest

from corrsurv_tf.config.study import Study
from corrsurv_tf.evaluation import scheduling
from corrsurv_tf.evaluation.crossval import cross_validate
from tests.evaluation.toy_methods import Toy, study_data

NETWORK = Toy(name="fcn_surv")


@pytest.fixture(autouse=True)
def _no_gpu(monkeypatch):
    monkeypatch.setattr(scheduling, "_has_gpu", lambda: False)


def run(workers, *choices):
    return cross_validate(study_data(), Study(evaluation={"workers": workers}), choices)


def seen(result, key):
    return [each.details[key] for _, each in result.tested("toy")]


def test_workers_keep_their_method_use_one_thread_and_change_no_result():
    here, there = run(1, NETWORK), run(2, NETWORK)
    assert here.predictions.equals(there.predictions) and here.summary.equals(there.summary)
    assert set(seen(here, "process")) == {os.getpid()}
    assert os.getpid() not in seen(there, "process") and max(seen(there, "fits")) >= 3
    assert set(seen(here, "threads") + seen(there, "threads")) == {"1"}


def test_a_gpu_keeps_networks_in_this_process(monkeypatch):
    monkeypatch.setattr(scheduling, "_has_gpu", lambda: True)
    assert set(seen(run(2, NETWORK), "process")) == {os.getpid()}


def test_tiny_work_starts_no_worker(monkeypatch):
    monkeypatch.setattr(scheduling, "_TINY", 600)
    assert set(seen(run(4, Toy()), "process")) == {os.getpid()}


def test_a_worker_that_dies_fails_one_fold():
    result = run(2, *(Toy(label, "fcn_surv", trouble="die") for label in ("toy", "other")))
    assert list(result.summary["failed_folds"]) == [1, 1] and list(result.summary["folds"]) == [4, 4]
    assert "status -9" in next(iter(result.methods["toy"].failures.values()))


def test_workers_end_with_a_killed_parent(tmp_path):
    """The worker holds a named pipe open in the middle of a fit, and its death closes it."""
    os.mkfifo(tmp_path / "fifo")
    script = (
        "from tests.evaluation.test_scheduling import Toy, run; run(2, Toy(name='fcn_surv', trouble='hang'))"
    )
    environment = os.environ | {"TOY_FIFO": str(tmp_path / "fifo"), "CUDA_VISIBLE_DEVICES": ""}
    fifo = os.open(tmp_path / "fifo", os.O_RDONLY | os.O_NONBLOCK)
    with subprocess.Popen(
        [sys.executable, "-c", script], env=environment, cwd=Path(__file__).parents[2]
    ) as parent:
        try:
            assert select.select([fifo], [], [], 120)[0] and os.read(fifo, 7) == b"fitting"
        finally:
            parent.kill()
    assert select.select([fifo], [], [], 30)[0] and os.read(fifo, 1) == b""
    os.close(fifo)
