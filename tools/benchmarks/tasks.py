"""Whole jobs on the real tasks, and the demo."""

import tempfile
from collections.abc import Iterator

from tools.benchmarks.harness import Row, shared_data, verb

JOBS = (
    ("crossval", "glioma_cnv", "--methods=corrsurv"),
    ("crossval", "lusc_rppa", "--methods=paper"),
    ("train", "glioma_pixels", "--method=deepcorrsurv"),
)


def run() -> Iterator[Row]:
    yield _timed("train, the demo", "train")
    for name, task, method in JOBS:
        yield _timed(
            f"{name} {method} on {task}", name, method, f"--config={shared_data()}/tasks/{task}.yaml"
        )


def _timed(work: str, *arguments: str) -> Row:
    with tempfile.TemporaryDirectory() as output:
        seconds, peak = verb(*arguments, f"--output={output}")
    return Row(work, seconds, peak_mb=peak)
