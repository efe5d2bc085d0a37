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
