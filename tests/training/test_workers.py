"""Two real worker processes on loopback."""

import json
import os
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

from corrsurv_tf.cli.main import main
from corrsurv_tf.training import strategies
from corrsurv_tf.training.checkpoints import load_checkpoint

# Few steps, because stage 1 soon amplifies differences in rounding past any useful tolerance.
SETTINGS = ("training.epochs=2", "training.batch=16", "training.chunk=5", "evaluation.report=false")


def command(study, output):
    flags = [f"--set={setting}" for setting in SETTINGS]
    return ["train", f"--config={study}", "--method=deepcorrsurv", f"--output={output}", *flags]


def start_workers(study, folder):
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        cluster = {"worker": [f"127.0.0.1:{each.getsockname()[1]}" for each in (one, other)]}
    return [
        subprocess.Popen(
            [sys.executable, "-m", "corrsurv_tf", *command(study, folder / f"worker-{index}")],
            env=os.environ
            | {"TF_CONFIG": json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})},
            stderr=subprocess.PIPE,
            text=True,
        )
        for index in range(2)
    ]


def finish(workers):
    try:
        return [(worker.communicate(timeout=240)[1], worker.returncode) for worker in workers]
    finally:
        for worker in workers:
            worker.kill()


def test_two_workers_resume_after_a_kill_to_the_weights_of_one(simulated, tmp_path):
    chief, other = start_workers(simulated, tmp_path)
    while not list(tmp_path.glob("worker-0/checkpoints/*.npz")) and chief.poll() is None:
        time.sleep(0.02)
    other.kill()
    (message, status), _ = finish([chief, other])
    assert status != 0 and "same command" in message and "Traceback" not in message

    for message, status in finish(start_workers(simulated, tmp_path)):
        assert status == 0, message
    assert (tmp_path / "worker-0" / "saved_model" / "1").exists()
    assert not (tmp_path / "worker-1").exists()

    assert main(command(simulated, tmp_path / "alone")) == 0
    together, alone = (
        load_checkpoint(tmp_path / run / "checkpoints" / "survival.npz") for run in ("worker-0", "alone")
    )
    assert together.history["loss"] == pytest.approx(alone.history["loss"], abs=1e-3)
    for one, expected in zip(together.best, alone.best, strict=True):
        assert np.abs(one - expected).mean() < 5e-4


def test_slurm_names_the_workers_with_or_without_gpus(monkeypatch):
    slurm = {"STEP_NUM_TASKS": "3", "PROCID": "2", "STEP_NODELIST": "node[1-2]", "STEP_TASKS_PER_NODE": "2,1"}
    for name, value in slurm.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    resolver = strategies._resolver()
    assert resolver.cluster_spec().as_dict() == {"worker": ["node1:8888", "node1:8889", "node2:8888"]}
    assert (resolver.task_type, resolver.task_id) == ("worker", 2)
