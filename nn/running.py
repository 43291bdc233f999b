"""Running a model on many rows: compiled where it can be traced, and else eagerly, with the same results."""

import warnings
from collections.abc import Callable
from traceback import walk_tb
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

import autograd
from autograd import Value
from autograd.arrays import Floats
from autograd.compiler.errors import user_line
from autograd.compiler.machine import Machine
from autograd.hooks import Cache
from autograd.reductions import BadIndexError
from autograd.value import as_value
from nn import tree
from nn.data import Datum, as_values, features
from nn.module import Module

Model: TypeAlias = Callable[[Any], Any]
Loss: TypeAlias = Callable[[Any, Any], Value]


class EagerWarning(UserWarning):
    """A model cannot be compiled, so it is run one Value at a time."""


def predict(model: Model, X: ArrayLike) -> Floats:
    """The model's outputs for each row, in evaluation mode: shape `(n,)` for one output, else `(n, k)`."""
    outputs = Runner(model, None, training=False).map(features(X))
    return outputs[:, 0] if outputs.shape[1:] == (1,) else outputs


class _Traces(Cache):
    """A model's compiled functions, kept from one call of `fit` or `predict` to the next."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.latest: dict[tuple[bool, bool], tuple[Loss | None, autograd.Compiled]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()  # a copy of the model starts without them


def _compiled(model: Any, loss: Loss | None, training: bool) -> autograd.Compiled:
    traces = getattr(model, "_traces", None)
    if traces is None or traces.model is not model:
        traces = _Traces(model)
        if isinstance(model, Module):
            model._traces = traces  # type: ignore[attr-defined]
    key = (loss is None, training)
    if key not in traces.latest or traces.latest[key][0] is not loss:

        def on_row(x: Any, y: Any = None) -> Any:
            with tree.mode(model, training):
                return model(x) if loss is None else _one_number(loss(model(x), y))

        traces.latest[key] = loss, autograd.Compiled(on_row, Datum)
    return traces.latest[key][1]


def _one_number(loss: Any) -> Value:
    if isinstance(loss, (list, tuple, np.ndarray)) or loss is None:
        raise ValueError(f"a loss function must give one Value, but gave a {type(loss).__name__}")
    return as_value(loss)


class Runner:
    """A model, or a model and its loss, as a function of one row."""

    def __init__(self, model: Model, loss: Loss | None, training: bool, quiet: bool = False) -> None:
        self._compiled = _compiled(model, loss, training)
        self._model, self._quiet = model, quiet
        self._plain_rows = False
        self.is_eager = False

    def parameters(self) -> list[Value]:
        """Those of the model, as far as they can be found without a trace."""
        return tree.parameters(self._model)

    def machine(self, *columns: Floats) -> Machine | None:
        """The up-to-date machine for these rows, or None, after one warning, if there can be none."""
        if self.is_eager:
            return None
        try:
            return self._compiled.machine(columns)
        except Exception as error:
            failure = error
        reason = str(failure)
        if not isinstance(failure, autograd.TraceError):
            self.on_row(columns, 0)  # if the fault is in the model or the data, this raises it
            reason += f"\n  {user_line(reversed(list(walk_tb(failure.__traceback__))))}"
        self.is_eager = True
        if not self._quiet:
            warnings.warn(f"the model runs eagerly, which is much slower: {reason}", EagerWarning, stacklevel=4)
        return None

    def on_row(self, columns: tuple[Floats, ...], row: int) -> Any:
        """Run one row eagerly. Its numbers come as Values, or as floats to a model that needs those."""
        try:
            if not self._plain_rows:
                try:
                    return self._compiled.fn(*(as_values(column[row].tolist(), Datum) for column in columns))
                except TypeError:  # such as int(x[0]) or math.sin(x[0])
                    self._plain_rows = True
            return self._compiled.fn(*(column[row].tolist() for column in columns))
        except BadIndexError as error:
            raise BadIndexError(f"row {row}: {error}") from None

    def map(self, *columns: Floats) -> Floats:
        """The result for each row."""
        if machine := self.machine(*columns):
            return machine.evaluate(*columns)
        return np.array([_as_numbers(self.on_row(columns, row)) for row in range(len(columns[0]))], np.float64)


def _as_numbers(result: Any) -> Any:
    if isinstance(result, (list, tuple, np.ndarray)):
        return [_as_numbers(item) for item in result]
    return result.data if isinstance(result, Value) else result
