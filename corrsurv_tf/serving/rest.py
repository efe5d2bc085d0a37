"""The JSON of TF Serving's predict call, in its row ("instances") and column ("inputs") forms."""

import base64
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson

from corrsurv_tf.errors import InputError
from corrsurv_tf.serving.batches import Tensors

DEFAULT_SIGNATURE = "serving_default"
CONTRACT_SIGNATURE = "contract"
MOST_ITEMS = 1_000_000
"""Lists and objects in one request, and strings in one input."""


class RequestError(InputError):
    """A request that is answered with an HTTP error. The message quotes none of the request's values."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


def write_request(inputs: Tensors, signature: str = DEFAULT_SIGNATURE) -> bytes:
    columns = {name: _column(tensor) for name, tensor in inputs.items()}
    return orjson.dumps({"signature_name": signature, "inputs": columns}, _base64)


def read_request(body: bytes) -> dict[str, Any]:
    if body.count(b"[") + body.count(b"{") > MOST_ITEMS:
        raise RequestError(
            f"The request has more than {MOST_ITEMS:,} lists and objects. Send fewer patients."
        )
    try:
        request = json.loads(body)
    except RecursionError:
        raise RequestError("JSON Parse error: the request is nested too deeply.") from None
    except json.JSONDecodeError as error:
        raise RequestError(f"JSON Parse error: {error}.") from None
    except ValueError:
        raise RequestError("JSON Parse error: the request is not UTF-8, or a number is too long.") from None
    if not isinstance(request, dict) or ("instances" in request) == ("inputs" in request):
        raise RequestError('The request must be an object with either "instances" or "inputs".')
    if not isinstance(request.get("signature_name", ""), str):
        raise RequestError('"signature_name" must be a string.')
    return request


def read_inputs(request: dict[str, Any], expected: Mapping[str, Any]) -> Tensors:
    """The tensors of a request. `expected` maps the signature's inputs to their TensorInfo protos."""
    names = sorted(expected)
    columns = _by_column(request["instances"], names) if "instances" in request else request["inputs"]
    if not _has_names(columns) and len(names) == 1:
        columns = {names[0]: columns}
    if not _has_names(columns) or not set(names) <= set(columns):
        raise RequestError(f"Every input is always sent, by name: {', '.join(names)}.")
    return {name: _tensor(name, columns[name], expected[name]) for name in names}


def write_response(outputs: Tensors, request: dict[str, Any]) -> bytes:
    """Answers in the form of the request. A single output loses its name."""
    plain = {name: tensor.tolist() for name, tensor in outputs.items()}
    if len(plain) == 1:
        (answer,) = plain.values()
    elif "instances" in request:
        answer = [dict(zip(plain, row, strict=True)) for row in zip(*plain.values(), strict=True)]
    else:
        answer = plain
    key = "predictions" if "instances" in request else "outputs"
    return json.dumps({key: answer}, default=bytes.decode).encode()


def _column(tensor: np.ndarray) -> Any:
    if tensor.dtype == object:
        return tensor.tolist()
    # orjson writes the shortest digits of a float32, and null where TF Serving wants NaN.
    numbers = orjson.dumps(np.ascontiguousarray(tensor), option=orjson.OPT_SERIALIZE_NUMPY)
    return orjson.Fragment(numbers.replace(b"null", b"NaN"))


def _base64(content: bytes) -> dict[str, str]:
    return {"b64": base64.b64encode(content).decode()}


def _is_base64(value: Any) -> bool:
    return isinstance(value, dict) and len(value) == 1 and isinstance(value.get("b64"), str)


def _has_names(value: Any) -> bool:
    return isinstance(value, dict) and not _is_base64(value)


def _by_column(instances: Any, names: list[str]) -> Any:
    if not isinstance(instances, list) or not instances:
        raise RequestError('"instances" must be a list of one or more patients.')
    if not _has_names(instances[0]):
        return instances
    for index, instance in enumerate(instances):
        if not _has_names(instance) or sorted(instance) != names:
            raise RequestError(f'Item {index} of "instances" must have exactly the keys: {", ".join(names)}.')
    return {name: [instance[name] for instance in instances] for name in names}


def _tensor(name: str, nested: Any, info: Any) -> np.ndarray:
    from tensorflow.core.framework.types_pb2 import DT_STRING

    shape = [dimension.size for dimension in info.tensor_shape.dim]
    try:
        # As objects, so that NumPy takes no null, true or "1" for a number, and ragged lists stay lists.
        values = np.array(nested, object)
        if all(wanted in (-1, size) for wanted, size in zip(shape, values.shape, strict=True)):
            return _strings(values) if info.dtype == DT_STRING else _floats(values)
    except (ValueError, OverflowError):
        pass
    content = '{"b64": ...}, padded with ""' if info.dtype == DT_STRING else "numbers, with NaN for a blank"
    raise RequestError(
        f'Input "{name}" must have the shape {shape}, where -1 is any size, and hold {content}.'
    )


def _floats(values: np.ndarray) -> np.ndarray:
    if not set(map(type, values.flat)) <= {float, int}:
        raise ValueError("not numbers")
    with np.errstate(over="ignore"):
        return values.astype(np.float32)


def _strings(values: np.ndarray) -> np.ndarray:
    if values.size > MOST_ITEMS:
        raise ValueError("too many strings")
    return np.frompyfunc(_bytes, 1, 1)(values)


def _bytes(value: Any) -> bytes:
    if isinstance(value, str):
        return value.encode()
    if not _is_base64(value):
        raise ValueError("not a string")
    digits = "".join(value["b64"].split())  # the base64 command breaks its lines
    return base64.b64decode(digits + "=" * (-len(digits) % 4), validate=True)
