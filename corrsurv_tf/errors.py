"""The one error that is the user's to fix."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the file, the place, the cause and the fix, and is shown as it is."""


def suggestion(typed: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to `typed`, or else lists some known names."""
    by_lower_case = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(typed.lower(), by_lower_case, n=1)
    if nearest:
        return f'Did you mean "{by_lower_case[nearest[0]]}"?'
    return f"Choose from: {examples(by_lower_case.values(), most=20)}."


def examples(items: Iterable[object], most: int = 5) -> str:
    """The first few items, and how many more there are."""
    names = [str(item) for item in items]
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
