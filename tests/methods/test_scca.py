import numpy as np
import pytest

from corrsurv_tf.config.study import Study
from corrsurv_tf.errors import InputError
from corrsurv_tf.methods.registry import choose
from corrsurv_tf.methods.scca import sparse_cca
from tests.cohorts import cohort_with, table, table_cohort


def planted(patients, widths, seed):
    """Views whose first five features share a cause, with mixed signs. The next five share a private one."""
    random = np.random.default_rng(seed)
    cause = random.normal(size=patients)
    views = [random.normal(size=(patients, width)) for width in widths]
    for x in views:
        x[:, :5] += np.outer(cause, [1, -1, 1, -1, 1])
        x[:, 5:10] += 2 * random.normal(size=(patients, 1))
    return views, cause


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("widths", [(30, 40), (250, 300), (30, 30, 30)])
def test_recovers_the_planted_features(widths, seed):
    for weights in sparse_cca(planted(150, widths, seed)[0], sparsity=0.4):
        np.testing.assert_array_equal(np.flatnonzero(weights), range(5))
        np.testing.assert_array_equal(np.sign(weights[:5] * weights[0]), [1, -1, 1, -1, 1])


def test_the_method_fits_only_features_that_the_views_share():
    (image, genes), cause = planted(200, (40, 40), seed=0)
    cohort = cohort_with({"image": table(image), "genes": table(genes)}, cause + image[:, 30])
    fitted = choose("scca_mtlsa", list(cohort.views)).build(Study()).fit(cohort)
    assert all(5 <= count <= 10 for count in fitted.details["columns_selected"].values())
    assert fitted.coefficients[:5].any()
    assert fitted.coefficients[30] == 0


def test_views_with_no_patients_in_common_are_refused():
    cohort = table_cohort(60)
    cohort.views["image"].values[:30] = cohort.views["genes"].values[30:] = np.nan
    with pytest.raises(InputError, match="found 0 patients with image and genes"):
        choose("scca_mtlsa", list(cohort.views)).build(Study()).fit(cohort)
