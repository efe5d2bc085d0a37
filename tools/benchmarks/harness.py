"""What every benchmark shares: peers installed apart, timing, and the rows of the result."""

import dataclasses
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
PEERS = ROOT / ".peers"
"""Git-ignored: the peers' environments, and large generated inputs."""
TORCH = ("torch==2.13.0", "pycox", "torchsurv", "pillow", "pandas<3", "lifelines")


@dataclasses.dataclass(frozen=True)
class Row:
    work: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    peak_mb: float | None = None
    note: str = ""


def shared_data() -> Path:
    if "CORRSURV_DATA" not in os.environ:
        sys.exit("This benchmark needs real data: set CORRSURV_DATA to its folder.")
    return Path(os.environ["CORRSURV_DATA"]).resolve()


def peer_python(name: str, requirements: tuple[str, ...]) -> Path:
    """The interpreter of an environment that holds `requirements`, built on first use."""
    folder = PEERS / name
    python, stamp = folder / "bin" / "python", folder / "requirements.txt"
    if not stamp.exists() or stamp.read_text().split() != list(requirements):
        venv.create(folder, clear=True, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
        stamp.write_text("\n".join(requirements))
    return python


def peer_json(*command: object) -> Any:
    """Runs a peer's script, whose last line of output is JSON."""
    output = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout
    return json.loads(output.splitlines()[-1])


def median_seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The median time of `work`, after one call that warms it up."""
    work()
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def process(*command: object) -> tuple[float, float]:
    """The wall-clock seconds of a whole process, and the peak MB of it or its largest child."""
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        child = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, cwd=ROOT)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            log.seek(0)
            raise RuntimeError(f"{command} failed:\n{log.read()[-3000:]}")
    return seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def verb(*arguments: object) -> tuple[float, float]:
    """`process` for a corrsurv command line."""
    return process(sys.executable, "-m", "corrsurv_tf", *arguments)


def torch_command(job: str, *arguments: object) -> tuple[object, ...]:
    return peer_python("torch", TORCH), Path(__file__).parent / "peers" / "torch_peers.py", job, *arguments


def torch_peer(job: str, *arguments: object) -> float:
    """The seconds that one of the jobs in peers/torch_peers.py takes."""
    return peer_json(*torch_command(job, *arguments))
