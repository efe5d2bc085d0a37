"""Harrell's C of many patients, beside lifelines and R's survival."""

import functools
import math
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import lifelines.utils
import numpy as np
import pandas as pd

from corrsurv_tf.metrics import concordance_index
from tools.benchmarks.harness import Row, median_seconds, peer_json


def run() -> Iterator[Row]:
    for count in (100_000, 1_000_000):
        random = np.random.default_rng(0)
        risk = random.normal(size=count)
        death, censoring = random.exponential(np.exp(-risk)), random.exponential(2, count)
        days, event = np.ceil(365 * np.minimum(death, censoring)), (death <= censoring).astype(int)
        ours = functools.partial(concordance_index, days, event, risk)
        work, seconds = f"C-index of {count:,} patients", median_seconds(ours)

        start = time.perf_counter()
        value = lifelines.utils.concordance_index(days, -risk, event)
        yield Row(work, seconds, "lifelines", time.perf_counter() - start)
        assert math.isclose(value, ours(), abs_tol=1e-9)

        with tempfile.TemporaryDirectory() as folder:
            table = Path(folder) / "patients.csv"
            pd.DataFrame({"time": days, "event": event, "risk": risk}).to_csv(table, index=False)
            peer = peer_json("Rscript", Path(__file__).parent / "peers" / "concordance.R", table)
        yield Row(work, seconds, "R survival", peer["seconds"])
        assert math.isclose(peer["value"], ours(), abs_tol=1e-9)
