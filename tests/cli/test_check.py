import subprocess
import sys

import pandas as pd

from corrsurv_tf.cli.main import main
from tests.tables import write


def study(folder, clinical="clinical: c.csv\n"):
    write(folder / "c.csv", "id,time,event\n007,10,1\n=1+1,20,0\nc,-1,0")
    write(folder / "v.csv", "id,x,sex\n007,0.1,male\n=1+1,,female\nother,3,")
    return write(folder / "study.yaml", clinical + "views: {v: {table: v.csv, categorical: [sex]}}")


def text(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False).to_dict("list")


def test_check_prints_and_writes_what_it_read(tmp_path, capsys):
    assert main(["check", f"--config={study(tmp_path)}", f"--output={tmp_path / 'out'}"]) == 0
    printed = capsys.readouterr().out
    assert "2 patients, 1 event." in printed
    assert 'negative time in "time": c' in printed
    cohort = {"patient_id": ["007", "'=1+1"], "time": ["10.0", "20.0"], "event": ["1", "0"], "v": ["1", "1"]}
    assert text(tmp_path / "out/cohort.csv") == cohort
    assert text(tmp_path / "out/excluded.csv")["patient_id"] == ["c", "other"]
    view = {"patient_id": ["007", "'=1+1", "other"], "x": ["0.1", "", "3"], "sex": ["male", "female", ""]}
    assert text(tmp_path / "out/views/v.csv") == view


def test_without_a_clinical_table_only_the_views_are_written(tmp_path):
    assert main(["check", f"--config={study(tmp_path, '')}", f"--output={tmp_path / 'out'}"]) == 0
    assert [path.name for path in (tmp_path / "out").rglob("*.csv")] == ["v.csv"]


def test_other_results_are_replaced_only_on_request(tmp_path):
    command = ["check", f"--config={study(tmp_path)}", f"--output={tmp_path / 'out'}"]
    cut = [*command, "--set=clinical.max_time=15"]
    assert [main(command), main(command), main(cut), main([*cut, "--overwrite"])] == [0, 0, 1, 0]


def test_a_clinical_file_alone_and_without_tensorflow(tmp_path):
    study(tmp_path)
    arguments = ["check", f"--clinical={tmp_path / 'c.csv'}", f"--output={tmp_path / 'out'}"]
    script = (
        f"import sys, corrsurv_tf.cli.main as m; sys.exit(m.main({arguments}) or 'tensorflow' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert text(tmp_path / "out/cohort.csv")["event"] == ["1", "0"]


def test_it_never_replaces_a_file_that_the_study_reads(tmp_path, capsys):
    text = "patient_id,time,event\na,1,1\nb,2,0\n"
    (tmp_path / "cohort.csv").write_text(text)
    assert (
        main(["check", f"--clinical={tmp_path / 'cohort.csv'}", f"--output={tmp_path}", "--overwrite"]) == 1
    )
    assert "results would replace it" in capsys.readouterr().err
    assert (tmp_path / "cohort.csv").read_text() == text
