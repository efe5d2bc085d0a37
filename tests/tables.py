"""Small table files for the readers' tests."""

import textwrap

from corrsurv_tf.api.check import check
from corrsurv_tf.config.loading import make_study


def write(path, text, separator=","):
    """Writes `text` without its indentation. With another `separator`, commas become that."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text).lstrip("\n").replace(",", separator), encoding="utf-8")
    return path


def read(**settings):
    return check(make_study(settings))


def outcomes(data):
    """{patient: (time, event)} of the study's patients."""
    cohort = data.cohort.take(data.in_study)
    return {p: (t, int(e)) for p, t, e in zip(cohort.patients, cohort.time, cohort.event, strict=True)}


def reasons(data):
    return dict(data.excluded.to_numpy())


def values(data, view="v"):
    """{patient: {feature: value}}, without blanks."""
    table = data.cohort.views[view]
    return {
        patient: {name: round(x, 4) for name, x in zip(table.features, row, strict=True) if x == x}
        for patient, row in zip(data.cohort.patients, table.values.tolist(), strict=True)
    }
