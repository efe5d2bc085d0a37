import cp_measure
import pytest


@pytest.fixture
def uncompiled():
    """A few drawn nuclei are measured long before a fresh install has compiled its kernels."""
    cp_measure.set_accelerator(None)
    yield
    cp_measure.set_accelerator("numba")
