"""Each patient's time and event, from the columns that the user names or that a known export has."""

import dataclasses
import re

import numpy as np
import pandas as pd

from corrsurv_tf.cohort import sources
from corrsurv_tf.cohort.cells import key
from corrsurv_tf.cohort.clinical import Clinical
from corrsurv_tf.cohort.dates import day_numbers
from corrsurv_tf.cohort.events import ALIVE, event_coding
from corrsurv_tf.cohort.files import Table, read_table
from corrsurv_tf.cohort.identifiers import Matching, is_barcode
from corrsurv_tf.cohort.sources import Convention
from corrsurv_tf.config.clinical import ClinicalSettings
from corrsurv_tf.errors import InputError, examples

_FEW = 2  # losing this many patients of a small table is not yet a bias
_OF_LIFE = (
    "dead",
    "died",
    "death",
    "deceased",
    "alive",
)  # where no event means alive, not dead of something else
_FLAGS_FROM = 10  # rows; fewer may well have only the times 0 and 1


@dataclasses.dataclass(frozen=True, eq=False)
class Outcomes:
    time: pd.Series
    """Of the patients who have a usable outcome, as is `event`."""
    event: pd.Series
    reasons: dict[str, str]
    """Why each other patient has none."""
    columns: tuple[int, ...]
    endpoint: str | None
    unit: str | None
    notes: tuple[str, ...]


def read_outcomes(clinical: Clinical) -> Outcomes:
    settings, table = clinical.settings, clinical.table
    convention = _convention(table, settings)
    names = {name: table.names[table.require(name)] for name in convention.columns}
    times, start = [names[name] for name in convention.time], names.get(convention.start or "")
    text = {name: clinical.text(table.require(name)) for name in names.values()}
    rows = _times(
        clinical, {name: text[name] for name in [*times, *filter(None, [start])]}, dates=bool(start)
    )
    status = names.get(convention.event or "")
    if status:
        coding = event_coding(text[status], status, settings)
        rows[status] = np.array([coding.get(cell) for cell in text[status]], float)
        alive = pd.Series(text[status]).str.lower().isin(ALIVE)
        if key(status) in _OF_LIFE:
            alive |= rows[status] == 0
        if table.find(sources.VISIT_COLUMN) is not None:
            # Being alive at an earlier visit does not disagree with a death.
            earlier = alive & rows[status].groupby(clinical.owners).transform("max").eq(1)
            rows.loc[earlier, status], alive = np.nan, alive & ~earlier
        rows["alive "] = np.where(alive, 1.0, np.nan)
        notes = [_coding_note(status, coding)]
    else:
        notes = [f'A date in "{times[0]}" counts as an event, and a blank there as censored.']

    groups = rows.groupby(clinical.owners)
    patients, disagree = groups.max(), groups.nunique() > 1
    if convention in sources.CONVENTIONS and len(times) > 1:
        disagree[times[-1]] = False  # a row for each diagnosis or visit, of which the latest counts
        notes += _add_follow_up(patients, times[-1], table)
    end = patients[times].bfill(axis=1).iloc[:, 0]
    time = end - patients[start] if start else end
    event = patients[status] if status else patients[times[0]].notna().astype(float)
    timed = " or ".join(f'"{name}"' for name in times)
    died = patients[times[0]].notna() & (len(times) > 1)
    faults = {
        "rows disagree on the outcome": disagree.any(axis=1),
        f'no status in "{status}"': event.isna(),
        f"no time in {timed}": ~np.isfinite(end),
        f'no date in "{start}"': time.isna(),
        f"negative time in {timed}": time < 0,
        f'alive in "{status}", yet has a value in "{times[0]}"': died & (patients.get("alive ", 0) == 1),
    }
    reason = pd.Series(np.select(list(faults.values()), list(faults), ""), patients.index)
    _refuse_bias(settings, status, time, event, reason)

    unit = "days" if start else _unit(times[0], clinical)
    notes.append(f"Time is {timed.replace(' or ', ', or else ')}" + (f', less "{start}".' if start else "."))
    time, event = time[reason == ""], event[reason == ""] == 1
    if unit and settings.unit and unit != settings.unit:
        time = time * sources.DAYS[unit] / sources.DAYS[settings.unit]
        notes.append(f"Times were converted from {unit} to {settings.unit}.")
    if settings.max_time:
        notes.append(f"Follow-up is cut at {settings.max_time:g}: later events count as censored there.")
        time, event = time.clip(upper=settings.max_time), event & (time <= settings.max_time)
    if clinical.passed_over:
        notes.append(
            f"Clinical rows passed over as headings, totals or with no identifier: {clinical.passed_over}."
        )
    endpoint = sources.ENDPOINTS.get(key(convention.endpoint or ""), convention.endpoint)
    columns = tuple(table.require(name) for name in names.values())
    return Outcomes(
        time, event, reason[reason != ""].to_dict(), columns, endpoint, settings.unit or unit, tuple(notes)
    )


def _convention(table: Table, settings: ClinicalSettings) -> Convention:
    if settings.start_date:
        ends = tuple(filter(None, (settings.event_date, settings.last_contact_date)))
        return Convention(ends, settings.event, settings.endpoint, settings.start_date)
    time = (settings.time,) if isinstance(settings.time, str) else settings.time or ()
    named = {table.require(name) for name in (*time, settings.event) if name}
    order = [*sources.ENDPOINTS, None]
    known = sorted(
        (
            found
            for found in sources.CONVENTIONS
            if all(table.find(name) is not None for name in found.columns)
        ),
        key=lambda found: order.index(found.endpoint) if found.endpoint else 0.5,
    )
    known = [found for found in known if named <= set(map(table.require, found.columns))]
    if time and settings.event:
        return Convention(time, settings.event, settings.endpoint or (known[0].endpoint if known else None))
    if not known:
        raise InputError(
            f"{table.path}: cannot tell which columns hold the outcome, of {examples(table.names, 12)}.\n"
            "Name them in the study file: clinical: {time: ..., event: ...}\n"
            "or, for dates: clinical: {start_date: ..., event_date: ..., last_contact_date: ...}"
        )
    if not settings.endpoint:
        return next((found for found in known if _is_filled(table, found)), known[0])
    for found in known:
        if not found.endpoint:
            return dataclasses.replace(found, endpoint=settings.endpoint)
        if key(settings.endpoint) in (found.endpoint, key(sources.ENDPOINTS[found.endpoint])):
            return found
    codes = dict.fromkeys(str(found.endpoint).upper() for found in known)
    raise InputError(
        f'{table.path}: has no endpoint "{settings.endpoint}". Choose from: {examples(codes, 8)}.'
    )


def _is_filled(table: Table, convention: Convention) -> bool:
    return not all(map(table.notation.is_blank, table.column(table.require(convention.event or ""))))


def _times(clinical: Clinical, text: dict[str, list[str]], dates: bool) -> pd.DataFrame:
    path = clinical.table.path
    if dates:
        return pd.DataFrame(
            dict(zip(text, day_numbers(path, text, clinical.settings.date_order), strict=True))
        )
    columns = {}
    for name, cells in text.items():
        columns[name], words = clinical.table.notation.numbers(cells)
        if words.any():
            line, cell = clinical.table.lines[words.argmax()], cells[words.argmax()]
            raise InputError(
                f'{path}, line {line}, column "{name}": "{cell}" is not a number.\n'
                f'Correct it, or count it as blank: clinical: {{blanks: ["{cell}"]}}\n'
                "For dates, name start_date, event_date and last_contact_date in place of time."
            )
        if len(cells) > _FLAGS_FROM and set(cells) - {""} == {"0", "1"}:
            raise InputError(
                f'{path}, column "{name}": holds only 0 and 1, which are events and not times.\n'
                "Name both columns in the study file: clinical: {time: ..., event: ...}"
            )
    return pd.DataFrame(columns)


def _add_follow_up(patients: pd.DataFrame, last_contact: str, clinical: Table) -> list[str]:
    """The GDC now gives many patients' last contact only in the follow-up file of the same download."""
    path = clinical.path.with_name("follow_up.tsv")
    if not path.is_file() or patients[last_contact].notna().all():
        return []
    try:
        visits = read_table(path)
        names, days = (visits.column(visits.require(name)) for name in ("submitter_id", "days_to_follow_up"))
    except InputError:  # the GDC writes this file even where it has no visits to put in it
        return []
    latest = pd.Series(visits.notation.numbers(days)[0]).groupby(Matching().patients(names)).max()
    patients[last_contact] = patients[last_contact].fillna(latest)
    return ["A blank last contact is the latest visit in the GDC's follow-up table."]


def _coding_note(column: str, coding: dict[str, bool]) -> str:
    events, censored = (
        examples(f'"{value}"' for value in coding if coding[value] == side) or "nothing"
        for side in (True, False)
    )
    return f'In "{column}", {events} counts as an event, and {censored} as censored.'


def _unit(column: str, clinical: Clinical) -> str | None:
    stated = set(re.findall("day|week|month|year", key(column)))
    if len(stated) == 1:
        return f"{stated.pop()}s"
    return "days" if key(column) in sources.TCGA_DAYS and is_barcode(clinical.owners[0]) else None


def _refuse_bias(
    settings: ClinicalSettings, status: str | None, time: pd.Series, event: pd.Series, reason: pd.Series
) -> None:
    for side, who in ((1, "patients with an event"), (0, "censored patients")):
        reasons = reason[event == side]
        lost = reasons[reasons != ""]
        if len(lost) > max(_FEW, len(reasons) / 2) or len(lost) == len(reasons) > 1:
            raise InputError(
                f"{settings.path}: {len(lost)} of the {len(reasons)} {who} would be left out "
                f"({lost.mode()[0]}), which would bias every result.\n"
                "Fill that in, or name the columns that hold everyone's time, for example: "
                "clinical: {time: [days_to_death, days_to_last_contact], event: status}"
            )
    unknown = (event.isna() & time.notna()).sum()
    if unknown > _FEW and (event.nunique() < 2 or unknown > event.count()):
        raise InputError(
            f'{settings.path}, column "{status}": is blank for {unknown} patients who have a time, '
            "and leaving them out would bias every result.\n"
            'If a blank means no event, say so: clinical: {censored_values: [""]}'
        )
    if not (reason == "").any():
        raise InputError(
            f"{settings.path}: no patient has a usable outcome ({reason.mode()[0]}). Check the columns."
        )
