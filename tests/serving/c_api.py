"""Runs a SavedModel through TensorFlow's C API: the runtime inside TF Serving, with no Python op to lean on.

It imports the standard library alone, so it also runs in another environment.

    python -I c_api.py < JOBS

JOBS is a JSON list of {"folder", "feeds": {tensor: {"shape", "values"}}, "fetches": {name: tensor}}, with
strings in base64. It prints {"version", "answers"}: for each job, flat outputs by name, or {"error"}.
"""

import base64
import ctypes
import importlib.util
import json
import sys
from ctypes import POINTER, c_char_p, c_float, c_int, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path

FLOAT, INT32, STRING = 1, 3, 7
STRING_BYTES = 24


class Endpoint(ctypes.Structure):
    _fields_ = (("operation", c_void_p), ("index", c_int))


def call(name, returns, *arguments):
    function = getattr(LIBRARY, name)
    function.restype = returns
    result = function(*arguments)
    return c_void_p(result) if returns is c_void_p else result


def endpoints(graph, tensors):
    found = []
    for tensor in tensors:
        operation, index = tensor.split(":")
        found.append(
            Endpoint(call("TF_GraphOperationByName", c_void_p, graph, operation.encode()), int(index))
        )
    return (Endpoint * len(found))(*found)


def to_tensor(shape, values):
    kind, width = (STRING, STRING_BYTES) if isinstance(values[0], str) else (FLOAT, 4)
    dimensions = (c_int64 * len(shape))(*shape)
    tensor = call("TF_AllocateTensor", c_void_p, kind, dimensions, len(shape), c_size_t(width * len(values)))
    data = call("TF_TensorData", c_void_p, tensor).value
    if kind == FLOAT:
        (c_float * len(values)).from_address(data)[:] = values
        return tensor
    for index, text in enumerate(values):
        slot, content = c_void_p(data + index * width), base64.b64decode(text)
        call("TF_StringInit", None, slot)
        call("TF_StringCopy", None, slot, content, c_size_t(len(content)))
    return tensor


def to_list(tensor):
    kind = {FLOAT: c_float, INT32: c_int32}[call("TF_TensorType", c_int, tensor)]
    data = ctypes.cast(call("TF_TensorData", c_void_p, tensor), POINTER(kind))
    return data[: call("TF_TensorElementCount", c_int64, tensor)]


def run(folder, feeds, fetches):
    status, graph = call("TF_NewStatus", c_void_p), call("TF_NewGraph", c_void_p)
    options, tags = call("TF_NewSessionOptions", c_void_p), (c_char_p * 1)(b"serve")
    loading = (options, None, folder.encode(), tags, 1, graph, None, status)
    session = call("TF_LoadSessionFromSavedModel", c_void_p, *loading)
    if not call("TF_GetCode", c_int, status):
        inputs = (c_void_p * len(feeds))(*(to_tensor(**feed) for feed in feeds.values()))
        outputs = (c_void_p * len(fetches))()
        feeding = (endpoints(graph, feeds), inputs, len(feeds))
        fetching = (endpoints(graph, fetches.values()), outputs, len(fetches))
        call("TF_SessionRun", None, session, None, *feeding, *fetching, None, 0, None, status)
    if call("TF_GetCode", c_int, status):
        return {"error": call("TF_Message", c_char_p, status).decode()}
    return {name: to_list(c_void_p(tensor)) for name, tensor in zip(fetches, outputs, strict=True)}


if __name__ == "__main__":
    package = Path(importlib.util.find_spec("tensorflow").origin).parent
    LIBRARY = ctypes.CDLL(str(next(package.glob("libtensorflow_cc.*"))))
    answers = [run(**job) for job in json.load(sys.stdin)]
    assert not {"tensorflow", "keras", "corrsurv_tf"} & set(sys.modules)
    print(json.dumps({"version": call("TF_Version", c_char_p).decode(), "answers": answers}))
