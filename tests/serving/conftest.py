import contextlib
import functools
import shutil

import pytest

from corrsurv_tf.api.serve import serve
from tests.serving import trained


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """A function from a kind in `trained.KINDS` to its model, which is trained on first use."""
    folder = tmp_path_factory.mktemp("serving")
    trained.write_files(folder)
    return functools.cache(lambda kind: trained.train(kind, folder))


@pytest.fixture(scope="session")
def served(models):
    """A function from a kind of model to its URL on the local server."""
    with contextlib.ExitStack() as servers:
        yield functools.cache(lambda kind: servers.enter_context(serve(models(kind).run, port=0)))


@pytest.fixture
def new_files(models, tmp_path):
    """A function that copies a model's data, for a test to edit, and returns the copy's study file."""

    def copy(kind):
        study = models(kind).study
        shutil.copytree(study.parent, tmp_path / "new", ignore=shutil.ignore_patterns("run-*"))
        return tmp_path / "new" / study.name

    return copy
