"""The `clinical` section: where the outcomes are, and how to read them."""

from typing import Literal, Self

import pydantic

from corrsurv_tf.config.section import Cells, TablePath
from corrsurv_tf.config.tables import TableSettings


class ClinicalSettings(TableSettings):
    shorthand = "path"

    path: TablePath
    """The clinical table. A known export needs nothing else."""
    endpoint: str | None = None
    """Which of an export's endpoints to use, such as `PFI`. With your own columns, the endpoint's name."""
    time: str | tuple[str, ...] | None = None
    """The column of times to the event or to the last contact. Of several, the first that is filled in."""
    event: str | None = None
    """The column that says whether the event happened."""
    event_values: Cells = ()
    """The values of `event` that are the event, where its coding is not plain."""
    censored_values: Cells = ()
    """The values of `event` that are censored. By default, all but `event_values` and blanks."""
    start_date: str | None = None
    """In place of `time`: the column of the dates when follow-up starts, such as the diagnosis."""
    event_date: str | None = None
    """The column of the event's dates. With no `event` column, a date here is the event."""
    last_contact_date: str | None = None
    """The column of the dates of last contact, used where there is no `event_date`."""
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """The order of day, month and year, where the dates do not show it."""
    unit: Literal["days", "weeks", "months", "years"] | None = None
    """The unit of all times and axes. Times that are known to be in another unit are converted."""
    max_time: pydantic.PositiveFloat | None = None
    """Cuts follow-up: everyone still followed at this time is censored there."""
    filter: dict[str, Cells] = {}  # noqa: RUF012
    """Keeps the rows with these values, such as `{type: LUSC}` or `{stage: [Stage I, Stage II]}`."""

    @property
    def named_columns(self) -> list[str]:
        times = [self.time] if isinstance(self.time, str) else self.time or ()
        dates = [self.start_date, self.event_date, self.last_contact_date]
        return [name for name in (self.id, *times, self.event, *dates) if name]

    @pydantic.model_validator(mode="after")
    def _times_or_dates(self) -> Self:
        if self.start_date or self.event_date or self.last_contact_date:
            if self.time:
                raise ValueError("give time or dates, and not both.")
            if not (self.start_date and self.last_contact_date and (self.event_date or self.event)):
                raise ValueError("dates need start_date, last_contact_date, and event_date or event.")
        return self
