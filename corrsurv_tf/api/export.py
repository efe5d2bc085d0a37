"""Adding a trained model to a TF Serving base path."""

import zipfile
from pathlib import Path

from corrsurv_tf.errors import InputError
from corrsurv_tf.runtime import start_tensorflow
from corrsurv_tf.serving.contracts import CONTRACT_FILE, parse_contract
from corrsurv_tf.serving.export import export_model
from corrsurv_tf.serving.folders import GRAPH_FILE


def export(run: Path, base: Path) -> Path:
    """Writes the model of `train`'s folder `run` as the next version under `base`. Returns its folder."""
    folder = run.parent if run.suffix == ".keras" else run
    model_file, contract_file = folder / "model.keras", folder / CONTRACT_FILE
    for file in (model_file, contract_file):
        if not file.is_file():
            raise InputError(f"{folder}: has no {file.name}. Give the output folder of `corrsurv train`.")
    if base.is_file() or (base / GRAPH_FILE).exists():
        raise InputError(
            f"{base}: is no base path. Give the folder that holds, or will hold, 1/, 2/ and so on."
        )
    contract = parse_contract(contract_file.read_bytes(), contract_file)

    start_tensorflow()
    import keras

    import corrsurv_tf.layers  # noqa: F401 (registers the layers)

    try:
        model = keras.saving.load_model(model_file, compile=False, safe_mode=True)
    except (ValueError, TypeError, KeyError, OSError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{model_file}: is damaged, or holds code that is not corrsurv's. Train or copy it again."
        ) from error
    return export_model(model, contract, base)
