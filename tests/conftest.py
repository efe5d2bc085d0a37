import logging
import os
from pathlib import Path

import hypothesis
import pytest

from corrsurv_tf.progress import log

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=30, database=None
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["CORRSURV_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def shared():
    """The folder of real data. Tests that use it skip where it is not given."""
    if not os.environ.get("CORRSURV_DATA"):
        pytest.skip("CORRSURV_DATA is not set")
    return Path(os.environ["CORRSURV_DATA"]).resolve()


@pytest.fixture
def messages():
    """The lines that the product has told the user so far."""
    lines = []
    handler = logging.Handler()
    handler.emit = lambda record: lines.append(record.getMessage())
    log.addHandler(handler)
    yield lines
    log.removeHandler(handler)
