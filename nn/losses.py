"""Losses. Each takes one sample's prediction and target, and gives the mean over their pairs as a Value."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import autograd
from autograd import Value, hooks
from autograd.rules import times
from autograd.value import as_value
from nn.data import Sample, flatten


def mse(prediction: Sample, target: Sample) -> Value:
    """Mean squared error."""
    return _mean(lambda p, t: (p - t) ** 2, prediction, target)


def mae(prediction: Sample, target: Sample) -> Value:
    """Mean absolute error."""
    return _mean(lambda p, t: abs(p - t), prediction, target)


def huber(prediction: Sample, target: Sample, delta: float = 1.0) -> Value:
    """Half the squared error up to an error of `delta`, and a straight line beyond."""
    if not delta > 0:
        raise ValueError(f"delta must be positive, but is {delta}")

    def loss(p: Value, t: Any) -> Any:
        error = p - t
        return autograd.where(abs(error) <= delta, error**2 / 2, delta * (abs(error) - delta / 2))

    return _mean(loss, prediction, target)


def hinge(prediction: Sample, target: Sample) -> Value:
    """max(0, 1 − target × prediction), for targets of −1 and 1. A target of 0 counts as −1."""
    return _mean(lambda p, t: autograd.relu(1 - (t - autograd.equal(t, 0)) * p), prediction, target)


def bce_with_logits(prediction: Sample, target: Sample) -> Value:
    """Binary cross-entropy of `sigmoid(prediction)`, for targets from 0 to 1."""
    targets = flatten(target)
    if not hooks.tracer():
        check_targets(bce_with_logits, [t.data if isinstance(t, Value) else t for t in targets])
    # As two non-negative terms, so that nothing cancels at a large logit.
    return _mean(lambda p, t: times(t, (-p).softplus()) + times(1 - t, p.softplus()), prediction, targets)


def cross_entropy(logits: Sample, target: Sample) -> Value:
    """−log of the softmax probability of the class `target`. Also takes a list of logits for each of several."""
    classes = flatten(target)
    rows: Any = [logits] if len(classes) == 1 else logits
    if (
        not classes
        or isinstance(rows, Value)
        or len(rows) != len(classes)
        or any(len(flatten(row)) < 2 for row in rows)
    ):
        raise ValueError(
            f"cross_entropy takes two or more logits for each class index, but got {len(flatten(logits))} logits "
            f"and {len(classes)} targets. "
            + (
                "For a single logit, use bce_with_logits."
                if len(classes) == 1
                else "Give indices, not one-hot vectors."
            )
        )
    return _average([
        -autograd.take(autograd.log_softmax(map(as_value, flatten(row))), index)
        for row, index in zip(rows, classes, strict=True)
    ])  # fmt: skip


def check_targets(loss: object, targets: ArrayLike) -> None:
    """Refuse targets for which a loss would have no minimum. Compiled code cannot, so `fit` asks beforehand."""
    if loss is bce_with_logits and (outside := np.argwhere(abs(np.asarray(targets) - 0.5) > 0.5)).size:
        found = np.asarray(targets)[tuple(outside[0])]
        raise ValueError(f"bce_with_logits takes targets from 0 to 1, but target {outside[0, 0]} is {found:g}")


def _mean(loss: Callable[[Value, Any], Value], prediction: Sample, target: Sample) -> Value:
    predictions, targets = flatten(prediction), flatten(target)
    if len(predictions) != len(targets):
        raise ValueError(f"the prediction has {len(predictions)} numbers, but the target has {len(targets)}")
    return _average([loss(as_value(p), t) for p, t in zip(predictions, targets, strict=True)])


def _average(losses: list[Value]) -> Value:
    return losses[0] if len(losses) == 1 else autograd.mean(losses)
