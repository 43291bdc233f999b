"""Checks on the numbers themselves: NaNs, derivatives and the scales of features."""

from collections.abc import Iterator

import numpy as np

from autograd import find_nonfinite
from autograd.checks.gradients import wrong_rules
from autograd.graph import operands
from nn.diagnosis.findings import Finding
from nn.diagnosis.survey import Survey

_ROWS_SEARCHED = 20_000


def first_nonfinite(survey: Survey) -> Iterator[Finding]:
    """A bad row can be rare, so a model that compiles is tried on many more rows than have a graph."""
    suspects = {run.row: run.loss for run in survey.runs if not np.isfinite(run.loss.data)}
    if not np.isfinite(list(survey.gradients.values())).all():
        suspects |= {run.row: run.loss for run in survey.runs}
    if not suspects and survey.is_compiled:
        with survey.undoing():
            for row in np.flatnonzero(~np.isfinite(survey.losses(survey.rows[:_ROWS_SEARCHED])))[:1].tolist():
                suspects[row] = survey.run(row).loss
    for row, loss in suspects.items():
        if found := find_nonfinite(loss):
            evidence = f"On row {row}, {str(found).splitlines()[0]}."
            if found.domain:
                problem = f"The first NaN or infinity comes from outside the domain of {found.op}."
                advice = f"give {found.op} {found.domain}, or use a loss that takes logits."
            else:
                problem = "The first NaN or infinity comes from an overflow."
                advice = "standardise the data, start with smaller weights, or use softplus or logsumexp."
            yield Finding("not finite", problem, evidence, advice).at(found.source)
            return


def wrong_derivatives(survey: Survey) -> Iterator[Finding]:
    by_op = {wrong.node.op: wrong for run in survey.runs[:8] for wrong in wrong_rules(run.loss, rtol=1e-3)}
    for op, wrong in by_op.items():
        yield Finding(
            "wrong derivative", f"The derivative of the op {op!r} is wrong.", f"By finite differences, {wrong}.",
            "fix that partial, and test it with autograd.gradcheck.",
        ).at(wrong.node.source)  # fmt: skip


def feature_scales(survey: Survey) -> Iterator[Finding]:
    """Only features that meet a weight as they are count: not token numbers, nor what the model rescales."""
    column, run = survey.rows.columns[0], survey.runs[0]
    table = column.numbers[:_ROWS_SEARCHED].astype(np.float64)
    weighted = {number for node in run.nodes if survey.weighted_inputs(node) for number in operands(node)[1]}
    sizes = np.sqrt((table**2).sum(axis=0) / np.maximum((table != 0).sum(axis=0), 1))
    raw = [i for i, number in enumerate(column.numbers[run.row]) if number in weighted and sizes[i]]
    if column.which is None and len(raw) > 1:
        largest, typical = max(raw, key=sizes.__getitem__), sorted(raw, key=sizes.__getitem__)[(len(raw) - 1) // 4]
        if sizes[largest] > 50 * sizes[typical] and (sizes[largest] > 10 or len(raw) < 30):
            large, small = (repr(survey.features[i]) if survey.features else i for i in (largest, typical))
            yield Finding(
                "feature scales", "The features are on very different scales, so no one learning rate suits them all.",
                f"Feature {large} has a size of {sizes[largest]:.3g}, and feature {small} of {sizes[typical]:.3g}.",
                "standardise them: (X - X.mean(axis=0)) / X.std(axis=0).",
            )  # fmt: skip
