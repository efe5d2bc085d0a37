"""A release_* folder holds a model that the release trained on simulated patients, and its risks."""

from pathlib import Path

import pandas as pd
import pytest

from corrsurv_tf.cli.main import main

RELEASES = sorted(Path(__file__).parent.glob("release_*"))


@pytest.mark.parametrize("run", RELEASES, ids=lambda run: run.name)
def test_a_stored_model_scores_as_it_did(run, tmp_path):
    model = tmp_path / "exported"
    assert main(["export", f"--model={run}", f"--output={model}"]) == 0
    flags = [f"--model={model}", f"--config={run / 'study.yaml'}", f"--output={tmp_path / 'risks.csv'}"]
    assert main(["predict", *flags]) == 0
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "risks.csv"), pd.read_csv(run / "risks.csv"), atol=1e-5
    )
