"""Which values of a column are the event. A coding that could be read two ways is a question."""

import re
from collections.abc import Iterable

from corrsurv_tf.cohort.cells import key, value_key
from corrsurv_tf.config.clinical import ClinicalSettings
from corrsurv_tf.errors import InputError, examples

ALIVE = ("alive", "living")
_EVENT = (
    *("dead", "deceased", "died", "death", "expired", "event", "dod", "died_of_disease", "dead_of_disease"),
    *("dead_with_tumor", "progressed", "progression", "recurred", "recurrence", "recurred_progressed"),
    *("relapse", "relapsed"),
)
_CENSORED = (
    *(*ALIVE, "censored", "censor", "no_event", "lost", "lost_to_follow_up", "lost_to_followup", "ltfu"),
    *("ned", "awd", "alive_with_disease", "alive_or_dead_tumor_free", "diseasefree", "disease_free"),
    *("not_progressed", "progressionfree", "progression_free", "no_progression", "not_recurred"),
    *("no_recurrence", "no_relapse"),
)
_WORDS = dict.fromkeys(_EVENT, True) | dict.fromkeys(_CENSORED, False)
_FLAGS = dict.fromkeys(("1", "yes", "y", "true", "t"), True) | dict.fromkeys(
    ("0", "no", "n", "false", "f"), False
)
_MARKS_CENSORING = {"censorship", "censored", "cnsr", "survived", "survivor", *ALIVE}
_MARKS_EVENT = {"dead", "death", "died", "deceased", "event"}
_USED_BOTH_WAYS = {"cens", "censor", "censoring", "censure", "free", "no", "not", "0"}  # 0 as in "0 = dead"


def event_coding(values: Iterable[str], column: str, settings: ClinicalSettings) -> dict[str, bool]:
    """Whether each value is the event. Those left out of the result, such as "", are not known."""
    found = sorted(set(values))
    if settings.event_values or settings.censored_values:
        return _as_stated(found, column, settings)
    coding = {value: _meaning(value, _flag_is_event(column)) for value in found if value}
    known = {value: is_event for value, is_event in coding.items() if is_event is not None}
    if len(known) < len(coding):
        likely = [value for value in known if known[value] and not value[0].isdigit()] or found[-1:]
        raise InputError(
            f'{settings.path}, column "{column}": found the values {examples(coding, 8)}, '
            "and cannot tell which of them are the event.\n"
            f"Say which in the study file, for example: clinical: {{event_values: [{', '.join(likely)}]}}"
        )
    return known


def _flag_is_event(column: str) -> bool | None:
    """Whether 1, yes and true are the event in a column of this name. None where the name leaves it open."""
    if re.search(rf"\b1\s*[=:]\s*({'|'.join(_MARKS_EVENT)})\b", column.lower()):
        return True
    words = set(key(column).split("_"))
    if words & _USED_BOTH_WAYS or words == {"survival"}:
        return None
    if words & _MARKS_CENSORING:
        return None if words & _MARKS_EVENT else False
    return True


def _meaning(value: str, flag_is_event: bool | None) -> bool | None:
    if value_key(value) in _FLAGS:
        return None if flag_is_event is None else _FLAGS[value_key(value)] == flag_is_event
    if coded := re.fullmatch(r"([01])\s*:(.+)", value):  # cBioPortal's 1:DECEASED
        is_event = coded[1] == "1"
        return is_event if _WORDS.get(key(coded[2]), is_event) == is_event else None
    return _WORDS.get(key(value))


def _as_stated(found: list[str], column: str, settings: ClinicalSettings) -> dict[str, bool]:
    events, censored = (
        set(map(value_key, given)) for given in (settings.event_values, settings.censored_values)
    )
    present = {value_key(value) for value in found}
    if events & censored or not (events or censored) & present:
        raise InputError(
            f'{settings.path}, column "{column}": its values are {examples(filter(None, found), 8)}.\n'
            "List some of those under event_values, and others or none under censored_values."
        )
    others = present - events - censored - {""}
    events, censored = events or others, censored or others
    return {value: value_key(value) in events for value in found if value_key(value) in events | censored}
