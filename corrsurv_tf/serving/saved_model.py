"""One SavedModel, run as TF Serving runs it: a session on its graph, with no Keras and none of our layers."""

import copy
from pathlib import Path

from google.protobuf.message import DecodeError

from corrsurv_tf.errors import InputError
from corrsurv_tf.runtime import start_tensorflow
from corrsurv_tf.serving.batches import Tensors
from corrsurv_tf.serving.contracts import CONTRACT_FILE, parse_contract
from corrsurv_tf.serving.folders import ASSETS
from corrsurv_tf.serving.rest import DEFAULT_SIGNATURE, RequestError


class SavedModel:
    def __init__(self, folder: Path) -> None:
        contract_file = folder / ASSETS / CONTRACT_FILE
        if not contract_file.is_file():
            raise InputError(f"{folder}: has no {ASSETS}/{CONTRACT_FILE}. Export or copy the model again.")
        self.contract = parse_contract(contract_file.read_bytes(), contract_file)
        start_tensorflow()
        import tensorflow as tf

        self._invalid_argument = tf.errors.InvalidArgumentError
        self._session = tf.compat.v1.Session(graph=tf.Graph())
        try:
            with self._session.graph.as_default():
                graph = tf.compat.v1.saved_model.load(self._session, ["serve"], str(folder))
        except (OSError, ValueError, RuntimeError, DecodeError, tf.errors.OpError) as error:
            raise InputError(f"{folder}: the model's files are damaged. Export or copy it again.") from error
        # Copies, which let go of the graph's definition.
        self.signatures = {name: copy.deepcopy(each) for name, each in graph.signature_def.items()}

    def run(self, inputs: Tensors, signature: str = DEFAULT_SIGNATURE) -> Tensors:
        """Safe to call from several threads at once."""
        described = self.signatures[signature]
        try:
            return self._session.run(
                {name: tensor.name for name, tensor in sorted(described.outputs.items())},
                {tensor.name: inputs[name] for name, tensor in described.inputs.items()},
            )
        except self._invalid_argument as error:
            # TensorFlow's own message can quote the request.
            rules = [
                f'every patch of "{name}" must be a whole JPEG or PNG of {view.size} x {view.size} pixels'
                for name, view in self.contract.views.items()
                if view.kind == "patches"
            ]
            rules.append("every input needs one row per patient")
            raise RequestError(f"The model refused its input: {', and '.join(rules)}.") from error
