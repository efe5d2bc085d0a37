"""A local HTTP server with TF Serving's REST API, for people with no Docker."""

import asyncio
import concurrent.futures
import contextlib
import ipaddress
import logging
import re
import socket
import threading
from collections.abc import Iterator
from pathlib import Path

from aiohttp import web

from corrsurv_tf.errors import InputError
from corrsurv_tf.progress import log
from corrsurv_tf.serving import answers
from corrsurv_tf.serving.repository import Repository
from corrsurv_tf.serving.rest import RequestError
from corrsurv_tf.serving.saved_model import SavedModel

TABLE_MB, IMAGE_MB = 64, 512
"""The largest request by default: to a model of tables alone, and to one with patches or embeddings."""
POLL_SECONDS = 1.0
_UPLOAD_SECONDS = 120
_SMALL_BYTES = 2**20
_PATH = re.compile(
    r"/v1/models/(?P<name>[^/:]+)(/versions/(?P<version>[0-9]{1,18})|/labels/(?P<label>[^/:]+))?"
    r"(?P<call>|/metadata|:predict)"
)
_METHODS = {"": "GET", "/metadata": "GET", ":predict": "POST"}


@contextlib.contextmanager
def running(path: Path, name: str, host: str, port: int, max_request_mb: int | None) -> Iterator[str]:
    """Serves from background threads, and yields the model's URL. On leaving, open requests finish first."""
    if not re.fullmatch(r"[\w.-]+", name, re.ASCII):
        raise InputError(f'"{name}": a model\'s name holds only letters, digits, ".", "_" and "-".')
    repository = Repository(path)
    with _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        local = ipaddress.ip_address(address).is_loopback
        if not local:
            log.warning(f"Anyone who can reach {host} can use the model: there is no password or encryption.")
        handler = _Handler(
            repository, name, {"localhost", host.lower(), address} if local else None, max_request_mb
        )
        stop = threading.Event()
        with concurrent.futures.ThreadPoolExecutor(1) as background:
            served = background.submit(asyncio.run, _serve(handler, listener, stop))
            try:
                yield f"http://{f'[{address}]' if ':' in address else address}:{port}/v1/models/{name}"
            finally:
                stop.set()
                served.result()


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port}: {error.strerror}.\nChoose another --port or --host."
        ) from None


async def _serve(handler: "_Handler", listener: socket.socket, stop: threading.Event) -> None:
    application = web.Application()
    application.router.add_route("*", "/{path:.*}", handler.handle)
    # aiohttp's own log quotes the bytes of a request that it cannot parse.
    silent = logging.getLogger("corrsurv.http")
    silent.disabled = True
    runner = web.AppRunner(application, access_log=None, logger=silent, shutdown_timeout=30)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        await asyncio.to_thread(_watch, handler.repository, stop)
    finally:
        await runner.cleanup()
        handler.workers.shutdown()


def _watch(repository: Repository, stop: threading.Event) -> None:
    while not stop.wait(POLL_SECONDS):
        repository.refresh()


class _Handler:
    def __init__(
        self, repository: Repository, name: str, hosts: set[str] | None, most_mb: int | None
    ) -> None:
        self.repository = repository
        self.workers = concurrent.futures.ThreadPoolExecutor(4)
        self._name, self._hosts, self._most_mb = name, hosts, most_mb
        # Large requests take turns, which bounds the memory and leaves workers for the small ones.
        self._large = asyncio.Semaphore(2)

    async def handle(self, request: web.Request) -> web.Response:
        try:
            self._check_host(request)
            return await self._answer(request)
        except RequestError as error:
            return web.json_response({"error": str(error)}, status=error.status)
        except Exception as error:  # its message could quote a patient's values
            log.warning(f"A request failed with {type(error).__name__}.")
            return web.json_response({"error": f"Internal error: {type(error).__name__}."}, status=500)

    def _check_host(self, request: web.Request) -> None:
        """A web page can point its own name at 127.0.0.1, and only this header then gives it away."""
        host = re.sub(r":\d+$", "", request.headers.get("Host", "localhost")).strip("[]").lower()
        if self._hosts and host not in self._hosts:
            raise RequestError("This server answers only requests that are addressed to localhost.", 403)

    async def _answer(self, request: web.Request) -> web.Response:
        path = _PATH.fullmatch(request.path)
        if not path or request.method != _METHODS[path["call"]]:
            raise RequestError(
                f"Malformed request. GET /v1/models/{self._name} or its /metadata, or POST to its :predict.",
                400 if request.path.startswith("/v1/") else 404,
            )
        if path["name"] != self._name:
            raise RequestError(f'Servable not found for request. The model here is "{self._name}".', 404)
        if path["label"]:
            raise RequestError("Unrecognized servable version label. Ask for a version by its number.")
        version = int(path["version"]) if path["version"] else None
        if not path["call"]:
            return web.json_response(answers.status(self.repository, version))
        loaded = self.repository.loaded
        version = max(loaded) if version is None else version
        if version not in loaded:
            raise RequestError(f"Servable not found for request: Specific({self._name}, {version})", 404)
        if path["call"] == "/metadata":
            return web.json_response(answers.metadata(loaded[version], self._name, version))
        return await self._predict(request, loaded[version])

    async def _predict(self, request: web.Request, model: SavedModel) -> web.Response:
        tables = all(view.kind == "table" for view in model.contract.views.values())
        most_mb = self._most_mb or (TABLE_MB if tables else IMAGE_MB)
        length = request.content_length
        if (length or 0) > most_mb * 2**20:
            raise _too_large(most_mb)
        small = length is not None and length <= _SMALL_BYTES and "Content-Encoding" not in request.headers
        async with contextlib.nullcontext() if small else self._large:
            body = await _read(request, most_mb)
            answer = await asyncio.get_running_loop().run_in_executor(
                self.workers, answers.predict, model, body
            )
        return web.Response(body=answer, content_type="application/json")


async def _read(request: web.Request, most_mb: int) -> bytes:
    try:
        async with asyncio.timeout(_UPLOAD_SECONDS):
            return await request.clone(client_max_size=most_mb * 2**20).read()
    except web.HTTPRequestEntityTooLarge:
        raise _too_large(most_mb) from None
    except (TimeoutError, ConnectionError, web.RequestPayloadError):
        raise RequestError(f"The request did not arrive whole within {_UPLOAD_SECONDS} s.") from None


def _too_large(most_mb: int) -> RequestError:
    return RequestError(
        f"The request is over {most_mb} MB. Send fewer patients, or raise --max_request_mb.", 413
    )
