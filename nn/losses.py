"""Losses. Each takes one sample's prediction and target, and gives the mean over their pairs as a Value."""

from collections.abc import Callable, Sequence
from typing import Any

import autograd
from autograd import Scalar, Value
from autograd.graph import result
from autograd.reductions import holds
from autograd.rules import times
from autograd.value import as_value
from nn.samples import Sample, flatten, nested, sizes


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

    def loss(p: Value, t: Any) -> Any:
        _require((t == 1) | (t == -1) | (t == 0), t, "hinge takes targets of -1 and 1, or 0 and 1")
        return autograd.relu(1 - (t - autograd.equal(t, 0)) * p)

    return _mean(loss, prediction, target)


def bce_with_logits(prediction: Sample, target: Sample) -> Value:
    """Binary cross-entropy of `sigmoid(prediction)`, for targets from 0 to 1."""

    def loss(p: Value, t: Any) -> Any:
        _require((t >= 0) & (t <= 1), t, "bce_with_logits takes targets from 0 to 1")
        # As two non-negative terms, so that nothing cancels at a large logit.
        return times(t, (-p).softplus()) + times(1 - t, p.softplus())

    return _mean(loss, prediction, target)


def cross_entropy(logits: Sample, target: Sample, ignore_index: int = -100) -> Value:
    """−log of the softmax probability of the class `target`. Also takes a list of logits for each of several.

    A target of `ignore_index`, such as padding, is left out of the mean. If all are, the loss is 0.
    """

    def loss(row: Sequence[Scalar], index: Scalar) -> Any:
        return -autograd.take(autograd.log_softmax(map(as_value, row)), index)

    return mean_over_classes("cross_entropy", loss, logits, target, ignore_index)


def mean_over_classes(name: str, score: Callable[..., Any], logits: Sample, target: Sample, ignore_index: int) -> Value:
    """The mean of `score(logits, index)` over the class indices that are not ignored."""
    classes, logits = flatten(target), nested(logits)
    rows = [flatten(row) for row in ([logits] if len(classes) == 1 or not isinstance(logits, list) else logits)]
    if not classes or len(rows) != len(classes) or any(len(row) < 2 for row in rows):
        hint = "For a single logit, use bce_with_logits." if len(classes) == 1 else "Give indices, not one-hot vectors."
        raise ValueError(
            f"{name} takes two or more logits for each class index, but got {len(flatten(logits))} logits "
            f"and {len(classes)} targets. {hint}"
        )
    if not any(isinstance(index, Value) for index in classes):
        scores = [score(row, index) for row, index in zip(rows, classes, strict=True) if index != ignore_index]
        return as_value(_average(scores) if scores else 0.0)
    counts: list[Any] = [1 - autograd.equal(index, ignore_index) for index in classes]
    scores = [times(n, score(row, n * index)) for n, row, index in zip(counts, rows, classes, strict=True)]
    return scores[0] if len(scores) == 1 else autograd.sum(scores) / autograd.maximum(autograd.sum(counts), 1)


def _require(condition: Any, target: Scalar, rule: str) -> None:
    if not holds(condition):
        raise ValueError(f"{rule}, but one is {result(target) if isinstance(target, Value) else target:g}")


def pairs(prediction: Sample, target: Sample) -> list[tuple[Scalar, Scalar]]:
    """Each number of a prediction with its target. One may be flat; else their shapes must agree."""
    prediction, target = nested(prediction), nested(target)
    predictions, targets = flatten(prediction), flatten(target)
    if len(predictions) != len(targets):
        raise ValueError(f"the prediction has {len(predictions)} numbers, but the target has {len(targets)}")
    ours, theirs = ([size for size in sizes(nest) if size > 1] for nest in (prediction, target))
    if len(ours) > 1 < len(theirs) and ours != theirs:
        raise ValueError(f"the prediction has the shape {tuple(ours)}, but the target has {tuple(theirs)}")
    return list(zip(predictions, targets, strict=True))


def _mean(loss: Callable[[Value, Any], Value], prediction: Sample, target: Sample) -> Value:
    return _average([loss(as_value(p), t) for p, t in pairs(prediction, target)])


def _average(losses: list[Value]) -> Value:
    return losses[0] if len(losses) == 1 else autograd.mean(losses)
