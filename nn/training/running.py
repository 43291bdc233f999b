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

    def __init__(self, model: Model, training: bool, scores: Sequence[Loss] = ()) -> None:
        if isinstance(model, type) or not callable(model):
            raise TypeError(f"a model is a Module or a function of one row, but got {model!r:.60}")
        self.model, self.scores, self._training = model, tuple(scores), training
        self._cache = cache_of(model).setdefault((training, bool(scores)), {})
        if self._cache.get("scores") != self.scores or self._cache["runner"].refusal:
            self._cache.clear()
            self._cache.update(scores=self.scores, runner=Runner(_scored(model, self.scores) if scores else model))
        self.runner: Runner = self._cache["runner"]
        self.kept: dict[Any, Any] = self._cache.setdefault("kept", {})  # for as long as the runner is

    @property
    def modules(self) -> list[Any]:
        """Every module that may run."""
        return self._modules()[0]

    def _modules(self) -> tuple[list[Any], list[Any]]:
        found = walk(self.model), self.runner.surroundings
        if self._cache.get("found") != found or (self._cache["is_open"] and not self.runner.is_current()):
            modules = modules_of(self.model, *self.scores)
            is_open = len(modules) > len(found[0].modules) or not modules
            self._cache.update(found=found, is_open=is_open, modules=(modules, switched_by_hand(modules)))
        return self._cache["modules"]  # type: ignore[no-any-return]

    def in_its_mode(self) -> AbstractContextManager[None]:
        """The runner must be used within this."""
        return mode(self._training, self._modules()[1])

    def map(self, rows: Rows, uses: float | None = None) -> Any:
        """The result for each row."""
        with self.in_its_mode():
            return self.runner.map(rows, uses)

    def portable(self, rows: Rows) -> Executable:
        """The program, for a back end that has no Python to fall back on; or a TraceError."""
        with self.in_its_mode():
            return Runner(self.runner.fn).portable(rows)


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
