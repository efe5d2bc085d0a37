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
# These are searched for in a column's name, whose words may be run together, as in `isAlive`.
_MARKS_CENSORING = "(?<!un)censor(?:ship|ed)|cnsr|surviv(?:ed|or|ing|e(?![a-z]))|alive|living"
_MARKS_EVENT = "dead|death|died|deceased|event"
_USED_BOTH_WAYS = r"cens(?!or(ship|ed))|free|remission|^survival$|(^|_)(no|not|0)(_|$)|not(dead|cens|alive)"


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
    # A legend in the name settles it, as in "Censor (alive=0; dead=1)".
    legend = re.findall(r"\b(\w+) *[=:] *(\w+)\b", column.lower())
    said = {
        _WORDS[word] == (flag == "1")
        for pair in legend
        for flag, word in (pair, pair[::-1])
        if flag in ("0", "1") and word in _WORDS
    }
    name = key(column)
    if len(said) == 1 and not re.search("(^|_)not?_", name):
        return said.pop()
    if said or re.search(_USED_BOTH_WAYS, name):
        return None
    if re.search(_MARKS_CENSORING, name):
        return None if re.search(_MARKS_EVENT, name) else False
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
