import subprocess
import sys

import pytest

from corrsurv_tf.cli.main import VERBS, main, program
from tests.cohorts import table_cohort, write_study


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["trian"], 'Did you mean "train"?'),
        (["crossval", "--method=ridge_cox"], 'Did you mean "--methods"?'),
        (["crossval"], "--config is missing"),
        (["crossval", "study.yaml"], "takes only flags"),
        (["crossval", "--config=absent.yaml"], "absent.yaml: No such file"),
        (["check", "--clinical=c.csv", "--set=training.epoch=1"], 'Did you mean "epochs"?'),
        (["check", "--clinical=c.csv", "--set=seed"], "key=value"),
        (["serve", "--port=high"], "corrsurv serve --help"),
    ],
)
def test_a_mistake_is_explained_in_a_few_lines(arguments, message, capsys):
    assert main(arguments) == 1
    error = capsys.readouterr().err
    assert message in error
    assert len(error.splitlines()) <= 3


@pytest.mark.parametrize("verb", VERBS)
def test_help_starts_with_an_order_and_lists_every_flag(verb, capsys):
    assert main([verb, "--help"]) == 0
    printed = capsys.readouterr().out
    assert all(f"--{name} " in printed for name in program(verb).FLAGS)
    assert not program(verb).__doc__.split()[0].endswith("s")


def test_help_and_classical_methods_need_no_tensorflow(tmp_path):
    study = write_study(tmp_path, table_cohort(40), evaluation={"folds": 2, "workers": 1, "report": False})
    script = f"""
import sys
import corrsurv_tf
from corrsurv_tf.cli.main import main
assert main(["--help"]) == 0 and not {{"pandas", "tensorflow"}} & set(sys.modules)
assert main(["crossval", "--config={study}", "--methods=ridge_cox", "--output={tmp_path / "out"}"]) == 0
assert not corrsurv_tf.cross_validate("{study}", "ridge_cox").failed
assert "tensorflow" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
