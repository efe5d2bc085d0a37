"""Writing a Keras model as the next version of a SavedModel that TF Serving can run."""

import contextlib
import errno
import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from corrsurv_tf import outputs
from corrsurv_tf.cohort.contract import Contract
from corrsurv_tf.runtime import start_tensorflow
from corrsurv_tf.serving.batches import Tensors, input_shape, synthetic_batch
from corrsurv_tf.serving.contracts import CONTRACT_FILE
from corrsurv_tf.serving.folders import ASSETS, versions
from corrsurv_tf.serving.rest import CONTRACT_SIGNATURE, DEFAULT_SIGNATURE, write_request
from corrsurv_tf.serving.saved_model import SavedModel

if TYPE_CHECKING:
    import keras

WARM_UP_FILE = "tf_serving_warmup_requests"
EXAMPLE_FILE = "example_request.json"


def export_model(model: "keras.Model", contract: Contract, base: Path, version: int | None = None) -> Path:
    """Adds the next version under `base`, or replaces the given `version`, and returns its folder.

    The version appears whole, and only once it has given the Keras model's answers on made-up patients.
    """
    start_tensorflow()
    base.mkdir(parents=True, exist_ok=True)
    batch = synthetic_batch(contract)
    with contextlib.ExitStack() as stack:
        with _naming_failures(base):
            # Servers pass over a folder whose name is no number.
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=outputs.PARTIAL, dir=base)))
            folder = scratch / "model"
            _write_graph(model, contract, folder)
            _write_assets(contract, batch, folder / ASSETS)
        _check(model, SavedModel(folder), batch)
        if version is None:
            return _publish(folder, base)
        with contextlib.suppress(FileNotFoundError):
            (base / str(version)).rename(scratch / "replaced")
        return folder.rename(base / str(version))


@contextlib.contextmanager
def _naming_failures(base: Path) -> Iterator[None]:
    import tensorflow as tf

    try:
        yield
    except OSError as error:
        raise outputs.unwritten(base, error) from error
    except tf.errors.OpError as error:  # its message ends "FILE; REASON [Op:NAME]"
        raise outputs.unwritten(base, error.message.rpartition("; ")[2].partition(" [Op")[0]) from error


def _write_assets(contract: Contract, batch: Tensors, folder: Path) -> None:
    folder.mkdir()
    (folder / CONTRACT_FILE).write_text(contract.model_dump_json(indent=2), encoding="utf-8")
    _write_warm_up(batch, folder / WARM_UP_FILE)
    (folder / EXAMPLE_FILE).write_bytes(write_request({name: tensor[1:2] for name, tensor in batch.items()}))


def _write_graph(model: "keras.Model", contract: Contract, folder: Path) -> None:
    import tensorflow as tf

    # TensorFlow warns that it renames an input with a hyphen, but the signature keeps the name.
    logging.getLogger("absl").setLevel(logging.ERROR)
    specs = [
        tf.TensorSpec(input_shape(view), tf.string if view.kind == "patches" else tf.float32, name)
        for name, view in contract.views.items()
    ]

    @tf.function(input_signature=specs, autograph=False)
    def score(*views: tf.Tensor) -> dict[str, tf.Tensor]:
        # TF Serving checks no shapes, and a table with one column too many would otherwise get a risk.
        inputs = {
            spec.name: tf.ensure_shape(view, spec.shape) for spec, view in zip(specs, views, strict=True)
        }
        for view in views[1:]:
            tf.debugging.assert_equal(tf.shape(view)[0], tf.shape(views[0])[0], "Inputs differ in patients.")
        return dict(model(inputs, training=False))

    # TF Serving's REST API cannot call a signature with no input, and batching wants a row out per row in.
    @tf.function(input_signature=[tf.TensorSpec([None], tf.float32, "ignored")], autograph=False)
    def describe(ignored: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"contract": tf.fill(tf.shape(ignored), contract.model_dump_json(indent=2))}

    root = tf.Module()
    root.weights = list(score.get_concrete_function().variables)
    tf.saved_model.save(
        root,
        str(folder),
        {DEFAULT_SIGNATURE: score, CONTRACT_SIGNATURE: describe},
        tf.saved_model.SaveOptions(experimental_custom_gradients=False),
    )


def _write_warm_up(batch: Tensors, path: Path) -> None:
    import tensorflow as tf
    from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

    record = PredictionLog()
    request = record.predict_log.request
    request.model_spec.signature_name = DEFAULT_SIGNATURE
    for name, tensor in batch.items():
        request.inputs[name].CopyFrom(tf.make_tensor_proto(tensor))
    with tf.io.TFRecordWriter(str(path)) as writer:
        writer.write(record.SerializeToString())


def _check(model: "keras.Model", exported: SavedModel, batch: Tensors) -> None:
    import tensorflow as tf

    answers = exported.run(batch)
    expected = model({name: tf.constant(tensor) for name, tensor in batch.items()}, training=False)
    # Groups and percentiles are steep functions of the risk, where rounding alone could differ.
    for name in ("risk", "survival", "views_used"):
        if not np.allclose(answers[name], expected[name], rtol=1e-3, atol=1e-3, equal_nan=True):
            raise RuntimeError(f"The SavedModel and the Keras model differ in {name}. It was not exported.")


def _publish(folder: Path, base: Path) -> Path:
    while True:
        version = base / str(max(versions(base), default=0) + 1)
        try:
            return folder.rename(version)
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):  # another export took this number first
                raise
