"""Running a model on many rows, in training or evaluation mode."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from autograd import Value
from autograd.interface import Executable, Rows, Runner
from autograd.rules import times
from nn.io import columns
from nn.modes import mode, modules_of, switched_by_hand
from nn.module import refuse_class
from nn.parameters import cache_of, walk
from nn.training.data import features

type Model = Callable[[Any], Any]
type Loss = Callable[[Any, Any], Any]


def predict(model: Model, X: ArrayLike) -> Any:
    """The model's outputs for each row, in evaluation mode: shape `(n,)` for one output, else `(n, k)`.

    A tuple or a dict of outputs gives the same, of arrays. Outputs that differ in length give a list.
    """
    outputs = Task(model, training=False).map(features(columns.aligned(X, columns.remembered(model))))
    return outputs[:, 0] if isinstance(outputs, np.ndarray) and outputs.shape[1:] == (1,) else outputs


class Task:
    """A model as a function of one row: its output; or, given a loss, that and then each metric."""

    def __init__(self, model: Model, training: bool, scores: Sequence[Loss] = (), is_private: bool = False) -> None:
        """What is compiled is kept with the model for later calls, unless the task `is_private`."""
        refuse_class("the model", model)
        if isinstance(model, type) or not callable(model):
            raise TypeError(f"a model is a Module or a function of one row, but got {model!r:.60}")
        self.model, self.scores, self._training = model, tuple(scores), training
        self._cache = {} if is_private else cache_of(model).setdefault((training, bool(scores)), {})
        if self._cache.get("scores") != self.scores:
            self._cache.clear()
            self._cache.update(scores=self.scores, runner=Runner(_scored(model, self.scores) if scores else model))
        self.runner: Runner = self._cache["runner"]
        self.kept: dict[Any, Any] = self._cache.setdefault("kept", {})  # for as long as the runner is
        self._reach: dict[str, Any] = dict(self._cache.get("reach", {}))

    @property
    def modules(self) -> list[Any]:
        """Every module that may run."""
        return self._modules()[0]

    def _modules(self) -> tuple[list[Any], list[Any]]:
        """Those, and the ones whose mode must be switched by hand."""
        found = walk(self.model)
        if self._reach.get("walk") is not found:
            modules = modules_of(self.model, *self.scores)
            self._reach.update(walk=found, modules=(modules, switched_by_hand(modules)))
            if len(modules) == len(found.modules) > 0:  # else a variable leads to some, and may change unseen
                self._cache["reach"] = self._reach
            else:
                self._cache.pop("reach", None)
        return self._reach["modules"]  # type: ignore[no-any-return]

    def in_its_mode(self) -> AbstractContextManager[None]:
        """The runner must be used within this."""
        return mode(self._training, self._modules()[1])

    def map(self, rows: Rows) -> Any:
        """The result for each row."""
        with self.in_its_mode():
            return self.runner.map(rows)

    def portable(self, rows: Rows) -> Executable:
        """The program, for a back end that has no Python to fall back on; or a TraceError."""
        with self.in_its_mode():
            return self.runner.portable(rows)


def _scored(model: Model, scores: Sequence[Loss]) -> Callable[..., list[Any]]:
    def on_row(x: Any, y: Any, weight: Any = None) -> list[Any]:
        prediction = model(x)
        loss, *metrics = [_one_number(score(prediction, y)) for score in scores]
        return [loss if weight is None else times(weight, loss), *metrics]

    return on_row


def _one_number(score: Any) -> Value:
    if isinstance(score, np.ndarray) and score.size == 1:
        return score.item()  # type: ignore[no-any-return]
    if isinstance(score, (list, tuple, dict, np.ndarray)) or score is None:
        raise ValueError(f"a loss or a metric must give one Value, but gave a {type(score).__name__}")
    return score  # type: ignore[no-any-return]
