"""What a typed cell means: a blank, a number or a word."""

import functools
import math
import re
import unicodedata
from collections.abc import Iterable

_BLANKS = (
    *("", "NA", "N/A", "n.a.", "<NA>", "NaN", "NaT", "null", "-", "--", "'--", "\u2013", "\u2014", ".", "?"),
    *("#N/A", "#NV", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NULL!", "#NAME?"),
    *("unknown", "missing", "not available", "not applicable", "not reported", "not allowed to collect"),
    *("[Not Available]", "[Not Applicable]", "[Not Evaluated]", "[Unknown]", "[Discrepancy]"),
    *("[Completed]", "[Pending]", "[Not Reported]"),
)
_BLANK = frozenset(map(str.lower, _BLANKS))
_WORDS = {"true": 1.0, "false": 0.0, "none": math.nan}  # where a number is due, "None" is Python's blank
_GROUPED = {
    decimal: re.compile(rf"[+-]?[1-9]\d{{0,2}}(?:[{group}\s'\u2019]\d{{3}})+(?:[{decimal}]\d*)?")
    for decimal, group in (".,", ",.")
}
_PLAIN = re.compile(r"[+-]?(?:(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?|inf|infinity)", re.IGNORECASE)
AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
"""A thousand and more, or a little over one, by which mark is the decimal."""


@functools.lru_cache(maxsize=2**17)
def key(name: str) -> str:
    """A name without its letter case and punctuation, so that `OS.time` and `os_time` are one."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", name).casefold()).strip("_")


def value_key(cell: str) -> str:
    """A value without its letter case and padding. Signs count, as in ER+, and 1.0 is 1."""
    text = " ".join(unicodedata.normalize("NFKC", cell).casefold().split())
    return f"{float(text.replace(',', '.')):.15g}" if _PLAIN.fullmatch(text) else text.rstrip(".")


def is_blank(cell: str) -> bool:
    return cell.strip().lower() in _BLANK


def is_number(cell: str) -> bool:
    return bool(_PLAIN.fullmatch(cell) or any(form.fullmatch(cell) for form in _GROUPED.values()))


def decimal_mark(sample: Iterable[str]) -> str | None:
    """The mark that most of the telling cells use, or None where none tells."""
    votes = {".": 0, ",": 0}
    for cell in sample:
        last = max(cell.rfind("."), cell.rfind(","))
        if last >= 0 and is_number(cell) and not AMBIGUOUS.fullmatch(cell):
            mark = cell[last]
            votes[mark if cell.count(mark) == 1 else ".,".replace(mark, "")] += 1
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def number(cell: str, decimal: str = ".") -> float | None:
    """The cell's value: NaN for a blank, and None for a word. `decimal` settles cells such as 1,234."""
    if is_blank(cell):
        return math.nan
    text = unicodedata.normalize("NFKC", cell).replace("\u2212", "-").strip().removesuffix("%").strip()
    if AMBIGUOUS.fullmatch(text):
        return _ungrouped(text, decimal)
    if _PLAIN.fullmatch(text):
        return float(text.replace(",", "."))
    grouped = (_ungrouped(text, mark) for mark, form in _GROUPED.items() if form.fullmatch(text))
    return next(grouped, _WORDS.get(text.lower()))


def _ungrouped(cell: str, decimal: str) -> float:
    return float(re.sub(rf"[^\d{decimal}-]", "", cell).replace(",", "."))
