"""Plain HTTP calls, written without the product's client."""

import base64
import json

import numpy as np
import urllib3


def call(url, body=None, method=None, **options):
    """The status and the JSON answer. A `body` that is not bytes is sent as JSON."""
    if isinstance(body, dict | list):
        body = json.dumps(body).encode()
    method = method or ("GET" if body is None else "POST")
    with urllib3.PoolManager(retries=False, timeout=60) as pool:
        response = pool.request(method, url, body=body, **options)
    return response.status, json.loads(response.data)


def b64(content):
    return {"b64": base64.b64encode(content).decode()} if content else ""


def columns(inputs, rows=slice(4)):
    return {
        name: (np.frompyfunc(b64, 1, 1)(tensor[rows]) if tensor.dtype == object else tensor[rows]).tolist()
        for name, tensor in inputs.items()
    }


def instances(inputs, rows=slice(4)):
    named = columns(inputs, rows)
    return [dict(zip(named, patient, strict=True)) for patient in zip(*named.values(), strict=True)]
