"""What `crossval`, `evaluate` and `explain` print."""

import textwrap
from collections.abc import Sequence

from corrsurv_tf.evaluation.external import Validation
from corrsurv_tf.evaluation.results import CrossValidation
from corrsurv_tf.reporting.findings import Finding, crossval_findings, evaluate_findings
from corrsurv_tf.reporting.tables import SIMULATED, Table, crossval_tables, evaluate_table

_WIDTH = 100


def crossval_text(result: CrossValidation) -> str:
    return results_text(crossval_tables(result), crossval_findings(result), result.study.simulated)


def evaluate_text(result: Validation) -> str:
    return results_text([evaluate_table(result)], evaluate_findings(result), result.simulated)


def results_text(tables: Sequence[Table], findings: Sequence[Finding], simulated: bool) -> str:
    parts = [f"{textwrap.fill(table.caption, _WIDTH)}\n\n{table.text()}" for table in tables]
    parts += [SIMULATED] if simulated else []
    for finding in findings:
        lines = [*textwrap.wrap(finding.detail, _WIDTH - 2), *filter(None, [finding.command])]
        parts.append("\n  ".join([f"{finding.question} {finding.verdict}.", *lines]))
    return "\n" + "\n\n".join(parts)
