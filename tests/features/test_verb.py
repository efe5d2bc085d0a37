import subprocess
import sys

import pandas as pd
import pytest

from corrsurv_tf.cli.main import main
from tests.encoders import write_encoder
from tests.features.drawn import drawn_patch


@pytest.fixture
def command(tmp_path):
    rows = [("007", "a.png", 3), ("P2", "b.png", 6), ("007", "c.png", 4)]
    for _, name, radius in rows:
        drawn_patch(1, radius).save(tmp_path / name)
    listed = pd.DataFrame(rows, columns=["patient_id", "path", "radius"]).assign(mpp=1)
    listed.to_csv(tmp_path / "patches.csv", index=False)
    return ["features", "--patches", str(tmp_path / "patches.csv"), "--output", str(tmp_path / "out.csv")]


def written(folder):
    return pd.read_csv(folder / "out.csv", dtype={"patient_id": str}).set_index("patient_id")


def test_cellprofiler_writes_a_row_per_patient_without_tensorflow(command, tmp_path):
    program = (
        "import sys, cp_measure; from corrsurv_tf.cli.main import main; cp_measure.set_accelerator(None);"
        "sys.exit(main(sys.argv[1:]) or 'tensorflow' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, *command, "--encoder", "cellprofiler"], check=True)

    table = written(tmp_path)
    assert table.shape == (2, 1795)
    diameters = table["Mean_Nuclei_AreaShape_EquivalentDiameter"].to_dict()
    assert diameters == pytest.approx({"007": 7, "P2": 12}, abs=1)


def test_a_pretrained_encoder_writes_a_row_per_patient(command, tmp_path):
    write_encoder(tmp_path / "encoder")
    assert main([*command, "--encoder", str(tmp_path / "encoder")]) == 0
    table = written(tmp_path)
    assert list(table.index) == ["007", "P2"]
    assert list(table.columns) == [f"embedding_{index}" for index in range(2 * (64 + 6))]


def test_only_the_same_table_is_replaced_unasked(command, tmp_path, capsys, uncompiled):
    assert [main(command), main(command)] == [0, 0]
    before = written(tmp_path)

    assert main([*command, "--mpp", "0.8"]) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert written(tmp_path).equals(before)

    assert main([*command, "--mpp", "0.8", "--overwrite"]) == 0
    column = "Mean_Nuclei_AreaShape_EquivalentDiameter"
    assert list(written(tmp_path)[column] / before[column]) == pytest.approx([0.8, 0.8], abs=0.07)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--encoder", "cellprofile"], "Give cellprofiler"),
        (["--mpp", "0"], "positive number"),
        (["--mpp", "nan"], "positive number"),
        (["--output", "."], "is a file"),
    ],
)
def test_a_wrong_flag_is_explained(command, capsys, flags, message):
    assert main([*command, *flags]) == 1
    assert message in capsys.readouterr().err
