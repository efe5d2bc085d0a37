"""The verb `explain`, on the default model of the glioma cohort."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from tools.benchmarks.harness import Row, shared_data, verb


def run() -> Iterator[Row]:
    config = shared_data() / "tasks" / "glioma_cnv.yaml"
    with tempfile.TemporaryDirectory() as name:
        model, output = Path(name) / "model", Path(name) / "explained"
        verb("train", "--config", config, "--output", model)
        seconds, peak = verb("explain", "--model", model, "--config", config, "--output", output)
    yield Row("`explain` of the default model on glioma_cnv", seconds, peak_mb=peak)
