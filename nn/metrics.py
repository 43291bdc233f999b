"""Scores for `fit` to report. Like a loss, each takes one sample's prediction and target."""

from collections.abc import Sequence
from typing import Any

import autograd
from autograd import Scalar, Value
from autograd.value import as_value
from nn.losses import mean_over_classes
from nn.samples import Sample, flatten, nested


def accuracy(prediction: Sample, target: Sample, ignore_index: int = -100) -> Value:
    """1 if the predicted class is `target`, and else 0. It takes what `cross_entropy` takes, or a single output.

    A single output predicts the positive class above 0; or, if it comes straight from a sigmoid, above 0.5.
    """
    prediction, target = nested(prediction), nested(target)
    if len(flatten(prediction)) == len(flatten(target)) == 1:
        (output,), (label,) = map(flatten, (prediction, target))
        threshold = 0.5 if isinstance(output, Value) and output.op == "sigmoid" else 0.0
        return as_value(autograd.equal(output > threshold, label > 0.5))
    return mean_over_classes("accuracy", _is_first_largest, prediction, target, ignore_index)


def _is_first_largest(logits: Sequence[Scalar], index: Any) -> Any:
    largest = autograd.max(logits)
    places = [autograd.where(autograd.equal(x, largest), place, len(logits)) for place, x in enumerate(logits)]
    return autograd.equal(autograd.min(places), index)
