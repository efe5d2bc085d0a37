"""What the user sees while a job runs: messages and progress bars, both on standard error."""

import logging
import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

log = logging.getLogger("corrsurv")


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(prefix + record.getMessage(), file=sys.stderr)


log.addHandler(_AboveProgressBars())
log.setLevel(logging.INFO)
log.propagate = False


def progress(items: Iterable[Any] | None, label: str, total: int | None = None, unit: str = "it") -> tqdm:
    """A bar that appears once the work has taken a second, and updates rarely when it goes to a file."""
    return tqdm(
        items,
        desc=label,
        total=total,
        unit=unit,
        delay=1,
        mininterval=0.2 if sys.stderr.isatty() else 15,
        maxinterval=60,
        disable=not log.isEnabledFor(logging.INFO),
    )
