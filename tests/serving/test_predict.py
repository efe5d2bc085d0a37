import numpy as np
import pandas as pd
import pytest
import yaml

from corrsurv_tf.baseline import Baseline
from corrsurv_tf.cli.main import main
from corrsurv_tf.serving import batches
from tests.serving.trained import KINDS, PATIENTS

both_kinds = pytest.mark.parametrize("kind", ["table", "patch"])


def predict(model, study, output, *more):
    assert main(["predict", f"--model={model}", f"--config={study}", f"--output={output}", *more]) == 0
    return pd.read_csv(output, index_col="patient_id")


def edit(path, change):
    change(pd.read_csv(path, index_col="patient_id")).to_csv(path)


@pytest.mark.parametrize("kind", KINDS)
def test_local_and_served_models_write_the_same_file(models, served, kind, tmp_path, monkeypatch, messages):
    model, url = models(kind), served(kind)
    monkeypatch.setattr(batches, "BATCH_PATIENTS", 20)
    table = predict(model.run, model.study, tmp_path / "local.csv")
    predict(url, model.study, tmp_path / "served.csv")
    assert (tmp_path / "local.csv").read_bytes() == (tmp_path / "served.csv").read_bytes()
    np.testing.assert_allclose(table.risk[model.cohort.patients], model.expected["risk"], atol=1e-5)
    assert sorted(table.index) == PATIENTS
    assert not any("far outside" in line for line in messages)


def test_the_columns_follow_from_the_risk(models, tmp_path):
    model = models("ridge")
    table = predict(model.folder, model.study, tmp_path / "risks.csv")
    assert list(table)[:6] == ["risk", "views_used", "group", "survival_100", "survival_365", "percentile"]
    assert list(table.views_used[PATIENTS[4:6]]) == ["RNA-seq+covariates", "RNA-seq+Protein+covariates"]
    contract, risk = model.saved.contract, table.risk.to_numpy()
    baseline = Baseline(**{name: np.array(values) for name, values in contract.baseline})
    assert list(table.group) == [contract.groups[index] for index in baseline.group(risk)]
    np.testing.assert_allclose(table.filter(like="survival"), baseline.survival(risk, [100, 365]), atol=1e-5)
    np.testing.assert_allclose(table.percentile, baseline.percentile(risk), atol=0.01)


@both_kinds
def test_columns_are_matched_by_name(models, served, new_files, kind, tmp_path, messages):
    model, url, study = models(kind), served(kind), new_files(kind)
    edit(study.parent / "rna.csv", lambda rna: rna.iloc[::-1, ::-1].assign(extra=rna.gene_f1**2))
    table = predict(url, study, tmp_path / "shuffled.csv")
    np.testing.assert_allclose(table.risk[model.cohort.patients], model.expected["risk"], atol=1e-5)

    edit(study.parent / "rna.csv", lambda rna: rna.drop(columns="gene_f2"))
    messages.clear()
    table = predict(url, study, tmp_path / "absent.csv")
    assert sum("gene_f2" in line for line in messages) == 1
    blank = model.inputs | {"RNA-seq": np.where(np.arange(8) == 2, np.nan, model.inputs["RNA-seq"])}
    np.testing.assert_allclose(table.risk[model.cohort.patients], model.saved.run(blank)["risk"], atol=1e-5)


@both_kinds
def test_one_view_needs_no_clinical_table_and_a_patient_with_none_is_named(
    served, new_files, kind, tmp_path, messages
):
    url, study = served(kind), new_files(kind)
    study.write_text(yaml.safe_dump({"views": {"RNA-seq": {"table": "rna.csv"}}}))
    edit(study.parent / "rna.csv", lambda rna: rna.drop("Case-7003").reindex(PATIENTS))
    messages.clear()
    table = predict(url, study, tmp_path / "risks.csv")
    assert table.loc["Case-7003"].isna().all()
    assert set(table.views_used.drop("Case-7003")) == {"RNA-seq"}
    assert table.risk.count() == len(PATIENTS) - 1
    assert any("No risk" in line and "Case-7003" in line for line in messages)
    assert any({"table": "Protein", "patch": "image"}[kind] in line for line in messages)


def test_unlogged_counts_are_called_out(served, new_files, tmp_path, messages):
    url, study = served("table"), new_files("table")
    edit(study.parent / "rna.csv", np.exp2)
    table = predict(url, study, tmp_path / "risks.csv")
    assert set(table.far_from_training) == {"RNA-seq"}
    assert any('View "RNA-seq" lies far outside the training data' in line for line in messages)


def test_another_result_is_replaced_only_on_request(models, served, tmp_path, capsys):
    study, output = models("table").study, tmp_path / "risks.csv"
    first = predict(served("table"), study, output)
    assert predict(served("table"), study, output).equals(first)
    assert main(["predict", f"--model={served('ridge')}", f"--config={study}", f"--output={output}"]) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert pd.read_csv(output, index_col="patient_id").equals(first)
    assert not predict(served("ridge"), study, output, "--overwrite").equals(first)
    assert list(tmp_path.iterdir()) == [output]


def test_a_truncated_patch_is_named(served, new_files, tmp_path, capsys):
    study = new_files("patch")
    patch = study.with_name("Case-7004-0.jpg")
    patch.write_bytes(patch.read_bytes()[:-600])
    assert (
        main(["predict", f"--model={served('patch')}", f"--config={study}", f"--output={tmp_path}/a.csv"])
        == 1
    )
    assert f"{patch}: this patch is missing or damaged" in capsys.readouterr().err


def test_a_folder_is_no_output(models, tmp_path, capsys):
    model = models("ridge")
    assert main(["predict", f"--model={model.run}", f"--config={model.study}", f"--output={tmp_path}"]) == 1
    assert "the output of predict is a file" in capsys.readouterr().err
