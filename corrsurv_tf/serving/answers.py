"""What the local server answers to TF Serving's three calls: status, metadata and predict."""

from typing import Any

import numpy as np
from google.protobuf.json_format import MessageToDict

from corrsurv_tf.serving import rest
from corrsurv_tf.serving.repository import Repository
from corrsurv_tf.serving.rest import RequestError
from corrsurv_tf.serving.saved_model import SavedModel

MOST_PIXELS = 2**30
"""In one request's patches of a view: 1,024 patches of 1,024 pixels."""


def status(repository: Repository, version: int | None) -> dict[str, Any]:
    available = {"state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
    damaged = {"state": "END", "status": {"error_code": "DATA_LOSS", "error_message": "Could not be loaded."}}
    states = dict.fromkeys(repository.damaged, damaged) | dict.fromkeys(repository.loaded, available)
    listed = [number for number in sorted(states, reverse=True) if version in (None, number)]
    if not listed:
        raise RequestError(f"Could not find version {version} of the model.", 404)
    return {"model_version_status": [{"version": str(number)} | states[number] for number in listed]}


def metadata(model: SavedModel, name: str, version: int) -> dict[str, Any]:
    signatures = {
        key: MessageToDict(
            signature, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
        )
        for key, signature in model.signatures.items()
    }
    return {
        "model_spec": {"name": name, "signature_name": "", "version": str(version)},
        "metadata": {"signature_def": {"signature_def": signatures}},
    }


def predict(model: SavedModel, body: bytes) -> bytes:
    request = rest.read_request(body)
    signature = request.get("signature_name") or rest.DEFAULT_SIGNATURE
    if signature not in (rest.DEFAULT_SIGNATURE, rest.CONTRACT_SIGNATURE):
        raise RequestError(f'The signatures are "{rest.DEFAULT_SIGNATURE}" and "{rest.CONTRACT_SIGNATURE}".')
    inputs = rest.read_inputs(request, model.signatures[signature].inputs)
    for name, tensor in inputs.items():
        if tensor.dtype == object:
            _check_count(name, tensor, model.contract.views[name].size or 0)
        elif signature == rest.CONTRACT_SIGNATURE and len(tensor) > 1:
            raise RequestError('Ask for the contract once: {"signature_name": "contract", "inputs": [0]}')
    return rest.write_response(model.run(inputs, signature), request)


def _check_count(name: str, patches: np.ndarray, size: int) -> None:
    """A few bytes can stand for a whole patch, so the request's size does not bound the work."""
    if np.count_nonzero(patches != b"") * size**2 > MOST_PIXELS:
        raise RequestError(f'Input "{name}": a request holds at most {MOST_PIXELS // size**2} patches.', 413)
