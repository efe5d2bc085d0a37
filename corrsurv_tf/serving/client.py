"""A model behind TF Serving's REST API. Nothing here imports TensorFlow."""

import json
import re
from typing import Any

import numpy as np
import urllib3

from corrsurv_tf.errors import InputError
from corrsurv_tf.serving.batches import Tensors
from corrsurv_tf.serving.contracts import parse_contract
from corrsurv_tf.serving.rest import CONTRACT_SIGNATURE, RequestError, write_request

_URL = re.compile(
    r"(?P<model>(?i:https?)://[^\s@?#]+/v1/models/[^\s/:?#]+)(?P<which>/versions/\d+|/labels/[\w.-]+)?(:predict|/)?"
)
_RETRIES = urllib3.Retry(
    total=3,
    backoff_factor=0.5,
    allowed_methods=None,  # a prediction changes nothing, so a POST is safe to repeat
    status_forcelist=(429, 502, 503, 504),
    raise_on_status=False,
    respect_retry_after_header=False,
)
_CONNECT_SECONDS = 5
_LOOK_UP_SECONDS = 10


class RemoteModel:
    """The version that is served when it is opened, so that one file never mixes two models' risks."""

    def __init__(self, url: str, timeout: float) -> None:
        parts = _URL.fullmatch(url)
        if not parts:
            raise InputError("A served model's URL has the form http://HOST:PORT/v1/models/NAME.")
        self._url, self._timeout = url, timeout
        self._pool = urllib3.PoolManager(retries=_RETRIES)
        brief = min(timeout, _LOOK_UP_SECONDS)
        metadata = self._ask(f"{parts['model']}{parts['which'] or ''}/metadata", None, brief)
        try:
            self._predict = f"{parts['model']}/versions/{metadata['model_spec']['version']}:predict"
            request = write_request({"ignored": np.zeros(1)}, CONTRACT_SIGNATURE)
            text = self._ask(self._predict, request, brief)["outputs"][0]
        except (LookupError, TypeError) as error:
            raise InputError(f"{url}: gave no contract. Is it a model that corrsurv exported?") from error
        self.contract = parse_contract(text, url)

    def run(self, inputs: Tensors) -> Tensors:
        answer = self._ask(self._predict, write_request(inputs), self._timeout)
        patients = len(next(iter(inputs.values())))
        try:
            given = answer["outputs"]
            return {
                name: np.array(given[name], dtype).reshape(patients, *shape)
                for name, (dtype, *shape) in self._outputs().items()
                if name in given or name != "disagreement"
            }
        except (KeyError, TypeError, ValueError):
            raise InputError(f"{self._url}: the answer is not one row of outputs for each patient.") from None

    def _outputs(self) -> dict[str, tuple[Any, ...]]:
        return {
            "risk": (np.float32,),
            "survival": (np.float32, len(self.contract.horizons)),
            "views_used": (np.int32, len(self.contract.views)),
            "group": (np.int32,),
            "percentile": (np.float32,),
            "disagreement": (np.float32,),
        }

    def _ask(self, url: str, body: bytes | None, seconds: float) -> Any:
        try:
            response = self._pool.request(
                "POST" if body else "GET",
                url,
                body=body,
                headers={"Content-Type": "application/json"},
                timeout=urllib3.Timeout(connect=min(seconds, _CONNECT_SECONDS), read=seconds),
                redirect=False,  # patients' data goes only where the user said
            )
        except urllib3.exceptions.HTTPError as error:
            raise InputError(f"{self._url}: {_cause(error, seconds)}") from None
        if response.get_redirect_location():
            raise InputError(
                f"{self._url}: redirects elsewhere, which is never followed. Give the final URL."
            )
        try:
            answer = json.loads(response.data)
        except (ValueError, RecursionError):
            answer = None
        if not isinstance(answer, dict):
            raise InputError(
                f"{self._url}: answered with status {response.status}, and not as TF Serving does."
            )
        if response.status != 200:
            unloaded = response.status == 404 and body
            advice = "\nThe served version changed meanwhile. Run the command again." if unloaded else ""
            raise RequestError(f"{self._url}: status {response.status}, {answer.get('error')!r:.300}{advice}")
        return answer


def _cause(error: Exception, seconds: float) -> str:
    reason = getattr(error, "reason", error)
    if isinstance(reason, urllib3.exceptions.ReadTimeoutError):
        return f"no answer in {seconds:g} s, on any try. Check the server, or raise --timeout."
    return f"could not be reached ({reason.__cause__ or reason}).\nIs the server running, on this REST port?"
