"""Every verb as a whole process, the Python API and REST, at a usual size and at ten times that.

The studies have two table views, of 50 and 150 features. `tile` and `features` get real tissue.
"""

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import urllib3

from tools.benchmarks import serving, tiling
from tools.benchmarks.harness import Row, median_seconds, process, verb

_NOTEBOOK = """
import sys, pandas as pd, corrsurv_tf as cs
clinical, *views = (pd.read_csv(f"{sys.argv[1]}/{name}.csv") for name in ("clinical", "image", "protein"))
study = cs.study(clinical, dict(zip(("image", "protein"), views)))
cs.fit(study).predict(study)
"""


def run() -> Iterator[Row]:
    yield Row("--help", median_seconds(lambda: verb("--help")))
    for scale in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            yield from _tables(Path(scratch), 300 * scale)
            yield from _images(Path(scratch), 20 * scale)


def _tables(folder: Path, patients: int) -> Iterator[Row]:
    study, views = serving.write_study(folder / "study", patients)
    config, model = f"--config={study}", f"--model={folder / 'train'}"
    # Without its run folder, a model cannot know that these are its own patients.
    exported = f"--model={folder / 'export'}"
    flags = {"check": [config], "train": [config], "crossval": [config], "export": [model]}
    flags |= {"evaluate": [exported, config], "predict": [model, config], "explain": [model, config]}
    for name, own in flags.items():
        seconds, peak = verb(name, *own, f"--output={folder / name}")
        yield Row(f"{name}, {patients:,} patients", seconds, peak_mb=peak)
    seconds, peak = process(sys.executable, "-c", _NOTEBOOK, study.parent)
    yield Row(f"Python: fit and predict, {patients:,} patients", seconds, peak_mb=peak)
    body = json.dumps({"inputs": {name: view.tolist() for name, view in views.items()}})
    with serving.server(folder / "export") as (url, _):
        seconds = median_seconds(lambda: urllib3.request("POST", url, body=body).json()["outputs"])
    yield Row(f"serve: one request of {patients:,} patients", seconds)


def _images(folder: Path, patches: int) -> Iterator[Row]:
    os.environ["CORRSURV_CACHE"] = str(folder / "cache")
    # The slide repeats itself. At this resolution its patches do not, so none comes from the cache.
    flags = (f"--slides={tiling.slide(tiling.PYRAMID)}", "--size=256", "--mpp=0.47", f"--per_slide={patches}")
    seconds, peak = verb("tile", *flags, f"--output={folder / 'tile'}")
    yield Row(f"tile, {patches} patches of 256 pixels", seconds, peak_mb=peak)
    flags = (f"--patches={folder / 'tile' / 'patches.csv'}", "--encoder=cellprofiler")
    seconds, peak = verb("features", *flags, f"--output={folder / 'features.csv'}")
    yield Row(f"features, {patches} patches of 256 pixels", seconds, peak_mb=peak)
