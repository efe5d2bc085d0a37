"""Builds a virtual environment from the lock file, for `tools/run` and for Bazel. It needs only Python."""

import shutil
import subprocess
import sys
from pathlib import Path

SUPPORTED = ((3, 12), (3, 11))


def ensure(folder: Path, lock: Path) -> Path:
    """The environment's interpreter. It is installed on first use, and again when the lock file changes."""
    python, installed = folder / "bin" / "python", folder / lock.name
    if not (python.exists() and installed.exists() and installed.read_bytes() == lock.read_bytes()):
        print(f"Installing {lock.name} into {folder}. This takes a few minutes, once.", file=sys.stderr)
        install = [python, "-m", "pip", "install", "--quiet", "--no-deps", "--requirement", lock]
        for command in ([_base_python(), "-m", "venv", "--clear", folder], install):
            if subprocess.run(command, stdout=sys.stderr).returncode:
                sys.exit("The installation failed: see above. The same command tries again.")
        shutil.copyfile(lock, installed)
    return python


def _base_python() -> str:
    if sys.version_info[:2] in SUPPORTED:
        return str(Path(sys.executable).resolve())
    for major, minor in SUPPORTED:
        if found := shutil.which(f"python{major}.{minor}"):
            return found
    sys.exit("corrsurv needs Python 3.11 or 3.12, and neither is on the PATH.")


if __name__ == "__main__":
    ensure(Path(sys.argv[1]), Path(sys.argv[2]))
