import logging
import os
import sys
from pathlib import Path

import hypothesis
import pytest

from corrsurv_tf.progress import log

os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # as the product sets it, for tests that import it first

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=30, database=None
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["CORRSURV_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session", autouse=True)
def _two_devices():
    """The CPU can be split into devices only before TensorFlow has run anything."""
    if "tensorflow" in sys.modules:
        from corrsurv_tf.training.strategies import strategy_for

        strategy_for(2)


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """The study file of 60 simulated patients, with patches of 32 pixels, proteins and age."""
    from corrsurv_tf.cohort.simulated import write_simulated_study

    return write_simulated_study(tmp_path_factory.mktemp("simulated"), patients=60, size=32, proteins=8)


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
