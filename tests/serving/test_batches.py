import json

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from corrsurv_tf.cohort.views import PatchView
from corrsurv_tf.serving.batches import BATCH_BYTES, BATCH_PATIENTS, batch_rows
from corrsurv_tf.serving.rest import write_request
from tests.cohorts import table


@given(st.lists(st.integers(0, 200), min_size=1, max_size=60), st.sampled_from([32, 256, 1024]))
def test_batches_cover_everyone_in_order_and_are_bounded_with_their_padding(counts, size):
    view = PatchView(tuple((None,) * count for count in counts), size)
    batches = list(batch_rows({"image": view}))
    assert list(np.concatenate(batches)) == list(range(len(counts)))
    for rows in batches:
        assert len(rows) == 1 or len(rows) * view.counts[rows].max() * 3 * size**2 <= BATCH_BYTES


def test_narrow_tables_go_in_full_batches():
    sizes = [len(rows) for rows in batch_rows({"genes": table(np.zeros((2 * BATCH_PATIENTS + 1, 10)))})]
    assert sizes == [BATCH_PATIENTS, BATCH_PATIENTS, 1]


@given(arrays(np.float32, (3, 4), elements=st.floats(width=32)))
def test_a_request_keeps_every_bit_of_a_number_and_sends_the_rest_as_blanks(values):
    sent = json.loads(write_request({"null": values.T}))["inputs"]["null"]
    assert all(isinstance(value, float) for row in sent for value in row)
    np.testing.assert_array_equal(np.float32(sent), np.where(np.isfinite(values), values, np.nan).T)
