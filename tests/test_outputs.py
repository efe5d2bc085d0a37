import errno

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corrsurv_tf import outputs
from corrsurv_tf.errors import InputError


@given(st.text("'=+-@1.a", max_size=5))
def test_escaped_text_reads_back_as_typed(text):
    assert outputs.as_typed(outputs.as_text(text)) == text


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    outputs.write_csv(tmp_path / "a.csv", pd.DataFrame({"=x": ["=1+1", "-2"], "risk": [-1.5, 2.0]}))
    assert (tmp_path / "a.csv").read_text() == "'=x,risk\n'=1+1,-1.5\n-2,2.0\n"


def test_a_full_disk_is_named_and_leaves_the_earlier_file(tmp_path):
    outputs.write_text(tmp_path / "a", "earlier")
    with pytest.raises(InputError, match=r"a: .*No space left"), outputs.replacing(tmp_path / "a") as scratch:
        scratch.write_text("lat")
        raise OSError(errno.ENOSPC, "")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_folder_resumes_its_own_run_and_refuses_another(tmp_path):
    def run(data, overwrite=False):
        with outputs.claim(tmp_path, {"data": data}, ["result"], overwrite):
            resumed = (tmp_path / "result").exists()
            (tmp_path / "result").write_text(data)
            return resumed

    (tmp_path / "notes.txt").write_text("the user's own")
    assert not run("a")
    assert run("a")
    with pytest.raises(InputError, match="what differs: data"):
        run("b")
    assert not run("b", overwrite=True)
    assert (tmp_path / "notes.txt").exists()
    with outputs.claim(tmp_path, {"data": "b"}, [], False), pytest.raises(InputError, match="another run is"):
        run("b")


def test_an_overwrite_that_was_cut_short_resumes_and_a_finished_one_starts_afresh(tmp_path):
    def overwriting():
        return outputs.claim(tmp_path, {"data": "a"}, ["result"], overwrite=True)

    with pytest.raises(KeyboardInterrupt), overwriting():
        (tmp_path / "result").touch()
        raise KeyboardInterrupt
    with overwriting():
        assert (tmp_path / "result").exists()
    with overwriting():
        assert not (tmp_path / "result").exists()


def test_a_run_that_left_only_its_settings_can_be_corrected_but_a_users_own_file_is_kept(tmp_path):
    for data in "ab":
        with outputs.claim(tmp_path, {"data": data}, ["config.yaml", "result"], False):
            (tmp_path / "config.yaml").touch()
    (tmp_path / "run.json").write_text("[1, 2]")
    with pytest.raises(InputError, match=r"it has config\.yaml"):
        outputs.claim(tmp_path, {"data": "b"}, ["config.yaml"], False).__enter__()
