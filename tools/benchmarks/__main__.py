"""Runs the named benchmarks, or all, and prints their rows as Markdown."""

import importlib
import pkgutil
import sys
from pathlib import Path

from tools.benchmarks.harness import Row


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds * 1000:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"


def line(row: Row) -> str:
    ratio = "" if row.peer_seconds is None else f"{row.peer_seconds / row.seconds:.1f}x"
    memory = "" if row.peak_mb is None else f"{row.peak_mb:.0f} MB"
    cells = (row.work, duration(row.seconds), row.peer, duration(row.peer_seconds), ratio, memory, row.note)
    return f"| {' | '.join(cells)} |"


def main(names: list[str]) -> None:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    known = [module.name for module in modules if module.name[0] != "_" and module.name != "harness"]
    if not set(names) <= set(known):
        sys.exit(f"Usage: tools/run benchmark [NAME ...], where the names are: {' '.join(known)}")
    print("| work | corrsurv | peer | its time | ratio | peak memory | note |\n" + "| --- " * 7 + "|")
    for name in names or known:
        for row in importlib.import_module(f"tools.benchmarks.{name}").run():
            print(line(row), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
