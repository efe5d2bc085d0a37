"""Peak memory of `train` with the whole cohort as one risk set, and on embeddings that stream from disk."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from tools.benchmarks._studies import study_file
from tools.benchmarks.harness import PEERS, Row, verb


def run() -> Iterator[Row]:
    for patients, patches, size in ((126, 20, 1024), (100, 4, 256), (1000, 4, 256)):
        settings = ("training.batch=all", f"training.patches={patches}", "training.epochs=1")
        seconds, peak = _train(study_file(patients, patches, size), "deepcorrsurv", *settings)
        work = (
            f"train, one whole-cohort step per stage: {patients} patients, {patches} patches of {size} pixels"
        )
        yield Row(work, seconds, peak_mb=peak)
    study = study_file(300)
    with tempfile.TemporaryDirectory(dir=PEERS) as folder:
        _write_embeddings(Path(folder), pd.read_csv(study.with_name("clinical.csv"))["patient_id"])
        seconds, peak = _train(
            study, "corrsurv", f"views.image={{embeddings: {folder}}}", "training.epochs=2"
        )
    yield Row(
        "train, two epochs: 300 patients with 5,000 embeddings of 1,024 numbers (6 GB)", seconds, peak_mb=peak
    )


def _train(study: Path, method: str, *settings: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as output:
        flags = (f"--config={study}", f"--method={method}", f"--output={output}")
        return verb("train", *flags, *(f"--set={each}" for each in settings))


def _write_embeddings(folder: Path, patients: pd.Series) -> None:
    """As TRIDENT does, in chunks of one row."""
    random, template = np.random.default_rng(0), folder / "template"
    with h5py.File(template, "w") as file:
        file.create_dataset("features", data=random.random((5000, 1024), np.float32), chunks=(1, 1024))
    for patient in patients:
        with h5py.File(shutil.copyfile(template, folder / f"{patient}.h5"), "r+") as file:
            file["features"][::100] = random.random((50, 1024))
    template.unlink()
