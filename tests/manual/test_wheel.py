import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cohorts import table_cohort, write_study

ROOT = Path(__file__).parents[2]


def package_files(folder):
    paths = (path for path in (folder / "corrsurv_tf").rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder) for path in paths if path.suffix != ".pyc" and path.name != "BUILD"}


@pytest.mark.skipif(not (ROOT / "requirements.lock").exists(), reason="there is no checkout to build")
def test_an_installed_wheel_trains_and_reports_outside_the_checkout(tmp_path):
    site = tmp_path / "site"

    def run(*command, cwd=tmp_path):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output(command, cwd=cwd, env=environment, text=True)

    run(sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={tmp_path}", cwd=ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", f"--target={site}", wheel)
    assert package_files(site) == package_files(ROOT)
    assert (site / "corrsurv_tf/py.typed").exists()
    assert str(site) in run(sys.executable, "-c", "import corrsurv_tf; print(corrsurv_tf.__file__)")

    write_study(tmp_path, table_cohort(40))
    run(site / "bin/corrsurv", "train", "--config=study.yaml", "--method=ridge_cox", "--output=run")
    assert (tmp_path / "run/saved_model/1/saved_model.pb").exists()
    assert "ridge_cox" in (tmp_path / "run/report.html").read_text(encoding="utf-8")
