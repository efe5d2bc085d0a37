"""The Keras model in a run folder of `train`."""

import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

from corrsurv_tf.cohort.contract import Contract
from corrsurv_tf.errors import InputError
from corrsurv_tf.runtime import start_tensorflow
from corrsurv_tf.serving.contracts import CONTRACT_FILE, parse_contract

if TYPE_CHECKING:
    import keras

MODEL_FILE = "model.keras"


def refuse_run_folder(output: Path | None, verb: str) -> None:
    """For the verbs that read a model: with `--overwrite`, their results would take its place."""
    if output and (output / MODEL_FILE).exists():
        raise InputError(f"{output}: holds a model. Choose another output, such as {output / verb}.")


def open_run(run: Path) -> tuple["keras.Model", Contract]:
    """Loads in safe mode. `run` is the folder, or the model's file in it."""
    folder = run.parent if run.suffix == ".keras" else run
    model_file, contract_file = folder / MODEL_FILE, folder / CONTRACT_FILE
    for file in (model_file, contract_file):
        if not file.is_file():
            raise InputError(f"{folder}: has no {file.name}. Give the output folder of `corrsurv train`.")
    contract = parse_contract(contract_file.read_bytes(), contract_file)

    start_tensorflow()
    import keras

    import corrsurv_tf.layers  # noqa: F401 (registers the layers)

    try:
        return keras.saving.load_model(model_file, compile=False, safe_mode=True), contract
    except (ValueError, TypeError, KeyError, OSError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{model_file}: is damaged, or holds code that is not corrsurv's. Train or copy it again."
        ) from error
