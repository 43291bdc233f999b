"""`diagnose`: why a model does not learn."""

from typing import Any

from numpy.typing import ArrayLike

from nn.diagnosis import numbers, units, wiring
from nn.diagnosis.findings import Diagnosis, Finding
from nn.diagnosis.survey import Survey
from nn.diagnosis.trial import learning_rate
from nn.io import columns
from nn.losses import mse
from nn.optim import Optimizer
from nn.training.data import dataset
from nn.training.fitting import optimizer_for
from nn.training.running import Loss

__all__ = ["Diagnosis", "Finding", "diagnose"]

# Worst first.
_CHECKS = (
    wiring.unreached_parameters, numbers.wrong_derivatives, wiring.squashed_logits, wiring.unreachable_targets,
    units.identical_units, wiring.stacked_linear_layers, numbers.feature_scales, units.idle_units,
    units.gradients_by_depth,
)  # fmt: skip


def diagnose(
    model: Any, X: ArrayLike, y: ArrayLike, *, loss: Loss = mse, optimizer: Optimizer | None = None
) -> Diagnosis:
    """What would keep `fit`, given the same arguments, from learning. Changes nothing."""
    names = columns.remembered(model) or columns.names_in(X)
    rows = dataset(columns.aligned(X, names), y)
    survey = Survey(model, loss, optimizer_for(model, optimizer), rows, names if columns.are_names(names) else None)
    if nonfinite := list(numbers.first_nonfinite(survey)):  # every other measure would be NaN too
        return Diagnosis([*nonfinite, *numbers.feature_scales(survey)])
    findings = [finding for check in _CHECKS for finding in check(survey)]
    if not any(finding.kind in ("no gradient", "wrong derivative") for finding in findings):  # else no rate helps
        findings += learning_rate(survey)
    return Diagnosis(findings)
