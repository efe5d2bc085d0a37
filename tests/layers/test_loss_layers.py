import keras
import numpy as np
import pytest

from corrsurv_tf.layers import CorrelationLoss, CoxLoss
from corrsurv_tf.losses import correlation_loss, cox_loss
from tests.cohorts import table_cohort


def test_the_layers_train_a_users_own_model_and_survive_saving(tmp_path):
    cohort = table_cohort(60)
    data = [view.values for view in cohort.views.values()] + [cohort.time, cohort.event * 1.0, np.ones(60)]
    keras.utils.set_random_seed(0)
    a, b, time, event, weights = keras.Input((8,)), keras.Input((8,)), *(keras.Input(()) for _ in range(3))
    embeddings = [keras.layers.Dense(3)(view) for view in (a, b)]
    risk = keras.layers.Dense(1)(keras.layers.Concatenate()(embeddings))
    losses = [CoxLoss("efron")([time, event, risk, weights]), CorrelationLoss()([*embeddings, weights])]
    model = keras.Model([a, b, time, event, weights], [risk, *embeddings, *losses])
    model.compile(keras.optimizers.Adam(0.05))
    history = model.fit(data, batch_size=60, epochs=15, verbose=0).history["loss"]
    assert history[-1] < history[0] - 0.5

    model.save(tmp_path / "own.keras")
    loaded = keras.saving.load_model(tmp_path / "own.keras", safe_mode=True)
    risk, a, b, *_ = loaded(data)
    expected = cox_loss(cohort.time, cohort.event, risk, "efron") + correlation_loss([a, b])
    assert float(sum(loaded.losses)) == pytest.approx(float(expected), abs=1e-5)


def test_times_are_not_cast_down_under_mixed_precision():
    layer = CoxLoss(dtype="mixed_bfloat16")
    loss = layer([np.array([16777216.0, 16777217.0]), np.ones(2), np.zeros(2)])
    assert loss.dtype == "float32"
    assert float(loss) == pytest.approx(np.log(2) / 2)
