"""Reading: `check` on real files, and a transcriptome against plain `pandas.read_csv`."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import yaml

from tools.benchmarks.harness import PEERS, Row, peer_json, shared_data, verb

GENES = 20_000
# Each side runs in a process of its own, and times the reading without its imports.
_TIMED = """
import json, resource, sys, time
{imports}
start = time.perf_counter()
{work}
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(json.dumps([time.perf_counter() - start, peak]))
"""
_OURS = _TIMED.format(
    imports="from corrsurv_tf.cohort.reading import read_study\n"
    "from corrsurv_tf.config.loading import make_study",
    work='read_study(make_study({"clinical": sys.argv[2], "views": {"rna": sys.argv[1]}}))',
)
_PANDAS = _TIMED.format(imports="import pandas", work="pandas.read_csv(sys.argv[1], index_col=0)")


def run() -> Iterator[Row]:
    yield from _real_files(shared_data() / "files")
    for side in ("rows", "columns"):
        files = _transcriptome(1000, side)
        seconds, peak = peer_json(sys.executable, "-c", _OURS, *files)
        peer_seconds, _ = peer_json(sys.executable, "-c", _PANDAS, *files)
        yield Row(
            f"read 1,000 patients x 20,000 genes, as {side}", seconds, "pandas.read_csv", peer_seconds, peak
        )
    seconds, peak = peer_json(sys.executable, "-c", _OURS, *_transcriptome(10_000, "rows"))
    yield Row("read 10,000 patients x 20,000 genes, as rows", seconds, peak_mb=peak)


def _real_files(folder: Path) -> Iterator[Row]:
    clinical = [path for path in sorted(folder.glob("clinical/*")) if "clinical_sample" not in path.name]
    studies = {path: {"clinical": str(path)} for path in clinical}
    studies |= {path: {"views": {"view": str(path)}} for path in sorted(folder.glob("molecular/*"))}
    timings = {}
    for path, study in studies.items():
        with tempfile.TemporaryDirectory() as scratch:
            config = Path(scratch) / "study.yaml"
            config.write_text(yaml.safe_dump(study))
            timings[path] = verb("check", "--config", config, "--output", Path(scratch) / "checked")
    for work, workbook in (("check, the slowest text file", False), ("check, the workbook", True)):
        path = max(
            (path for path in timings if (path.suffix == ".xlsx") == workbook), key=timings.__getitem__
        )
        yield Row(work, timings[path][0], peak_mb=timings[path][1], note=path.name)


def _transcriptome(patients: int, side: str) -> tuple[Path, Path]:
    """A table of values with four decimals, and its clinical table. They are made once."""
    table, clinical = (PEERS / "reading" / f"{name}_{patients}.csv" for name in (side, "clinical"))
    if table.exists():
        return table, clinical
    table.parent.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    names, genes = [f"P{i:05d}" for i in range(patients)], [f"GENE{i}" for i in range(GENES)]
    outcomes = [f"{name},{random.integers(1, 4000)},{random.integers(2)}\n" for name in names]
    clinical.write_text("".join(["patient_id,time,event\n", *outcomes]))
    down, across = (names, ["patient_id", *genes]) if side == "rows" else (genes, ["gene", *names])
    pool = [f"{value:.4f}" for value in random.gamma(3, 2, 10**6)]
    with table.with_suffix(".partial").open("w") as file:
        print(*across, sep=",", file=file)
        for name, start in zip(down, random.integers(len(pool) - len(across), size=len(down)), strict=True):
            print(name, ",".join(pool[start : start + len(across) - 1]), sep=",", file=file)
    table.with_suffix(".partial").rename(table)
    return table, clinical
