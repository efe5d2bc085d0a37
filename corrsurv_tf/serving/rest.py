"""The JSON of TF Serving's REST API."""

from corrsurv_tf.errors import InputError

DEFAULT_SIGNATURE = "serving_default"
CONTRACT_SIGNATURE = "contract"


class RequestError(InputError):
    """A request that is answered with an HTTP error. The message quotes none of the request's values."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status
