"""Which sections each verb's report has."""

from collections.abc import Mapping
from typing import Any

from corrsurv_tf.cohort.cohort import StudyData
from corrsurv_tf.cohort.contract import Contract
from corrsurv_tf.config.study import Study
from corrsurv_tf.config.views import COVARIATES
from corrsurv_tf.evaluation.external import Validation
from corrsurv_tf.evaluation.results import CrossValidation
from corrsurv_tf.reporting import figures, findings, provenance, tables
from corrsurv_tf.reporting.drawing import LINES, report_style, to_svg
from corrsurv_tf.reporting.numbers import counted, moment
from corrsurv_tf.reporting.page import Figure, Page, Section
from corrsurv_tf.reporting.performance import Performance
from corrsurv_tf.reporting.training import Details, correlation_section, training_section


@report_style()
def crossval_page(result: CrossValidation) -> Page:
    study, data = result.study, result.data
    fits = {label: [each.details for _, each in result.tested(label)] for label in result.methods}
    trained = [result.reference, *(label for label in fits if any("stages" in each for each in fits[label]))]
    first_repeat = {label: result.tested(label, result.folds[0].repeat) for label in trained}
    training = (
        training_section(label, [each.details for _, each in sets], study.simulated)
        for label, sets in first_repeat.items()
    )
    sections = [
        provenance.cohort_section(data),
        *_cross_validated(result),
        *_correlation(data, fits),
        *next(filter(None, training), []),
        provenance.methods_section(provenance.crossval_methods(result), study, data),
    ]
    title = f"Cross-validation of {result.reference}"
    return Page(
        title, provenance.cohort_line(data), study.simulated, findings.crossval_findings(result), sections
    )


@report_style()
def evaluate_page(result: Validation) -> Page:
    data, label = result.data, result.contract.method
    methods, account = {label: [result.tested]}, provenance.evaluate_methods(label, result.study)
    performance = Performance(data.cohort, result.timeline, methods, result.within, True, result.simulated)
    sections = [
        provenance.cohort_section(data, result.metrics["patients_without_risk"]),
        Section("Accuracy", items=[tables.evaluate_table(result)]),
        *performance.sections(),
        provenance.methods_section(account, result.study, data, result.contract),
    ]
    title, answer = f"Validation of {label} on another cohort", findings.evaluate_findings(result)
    return Page(title, provenance.cohort_line(data), result.simulated, answer, sections)


@report_style()
def train_page(
    study: Study,
    data: StudyData,
    patients: int,
    details: Mapping[str, Any],
    contract: Contract,
    result: CrossValidation | None,
) -> Page:
    label = contract.method
    horizons = ", ".join(moment(horizon, contract.unit) for horizon in contract.horizons)
    methods = [
        f"The saved model is {label}, fitted on {counted(patients, 'patient')} with the inputs "
        f"{', '.join(contract.views)}. It gives a risk, where higher means an earlier event; a group, by "
        f"the thirds of the training risks; and survival at {horizons}, from Breslow's baseline hazard.",
        *(provenance.crossval_methods(result) if result else []),
    ]
    sections = [
        provenance.cohort_section(data),
        *(_cross_validated(result) if result else []),
        *_correlation(data, {label: [details]}),
        *training_section(label, [details], study.simulated),
        provenance.methods_section(methods, study, data),
    ]
    answer = findings.crossval_findings(result) if result else findings.not_estimated(label)
    return Page(f"A {label} survival model", provenance.cohort_line(data), study.simulated, answer, sections)


def _cross_validated(result: CrossValidation) -> list[Section]:
    estimates = {label: result.estimate(label) for label in result.methods}
    axes = figures.methods(
        estimates, {label: result.per_fold(label) for label in estimates}, result.reference
    )
    caption = "Each method's C-index and its 95% interval. Ticks are single folds. The dotted line is chance."
    figure = Figure("methods", caption, to_svg(axes, result.study.simulated))
    accuracy, *differences = tables.crossval_tables(result)
    sections = [Section("Accuracy", items=[accuracy, figure, *differences])]
    labels = dict.fromkeys(filter(None, [result.reference, result.clinical, *result.methods]))
    tested = [(label, sets) for label in labels if (sets := result.tested(label, result.folds[0].repeat))]
    if tested:
        methods, single = dict(tested[: len(LINES)]), len(tested[0][1]) == 1
        cohort, simulated = result.data.cohort, result.study.simulated
        sections += Performance(cohort, result.timeline, methods, result.within, single, simulated).sections()
    return sections


def _correlation(data: StudyData, fits: Mapping[str, list[Details]]) -> list[Section]:
    return [correlation_section(fits)] if len(set(data.cohort.views) - {COVARIATES}) > 1 else []
