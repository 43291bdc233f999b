"""`compile`, and the four ways to call what it returns."""

import math
import threading
from collections.abc import Callable, Sequence
from functools import update_wrapper
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from autograd import hooks
from autograd.arrays import Floats
from autograd.compiler.layout import lay_out
from autograd.compiler.machine import Machine, side_by_side
from autograd.compiler.tape import Tape
from autograd.compiler.trace import trace
from autograd.compiler.watch import Watch
from autograd.ieee import real
from autograd.value import Value, as_value

# The shape of an argument, and whether `fn` is to get it as a NumPy array and not as lists.
_Form = tuple[tuple[int, ...], bool]


def compile(fn: Callable[..., Any]) -> "Compiled":
    """A fast version of `fn`, which takes scalars or sequences of them and returns a Value or a list of them.

    It gives what `fn` would, to rounding, or raises `TraceError`. Values that `fn` closes over stay live.
    """
    if not callable(fn):
        raise TypeError(f"compile takes a function, but got {type(fn).__name__}")
    return Compiled(fn)


class Compiled(hooks.Cache):
    """A function that is traced once for each shape of its arguments, and then replayed as machine code."""

    def __init__(self, fn: Callable[..., Any], leaf: type[Value] = Value) -> None:
        update_wrapper(self, fn, updated=())
        self.fn, self._leaf = fn, leaf
        self._machines: dict[tuple[_Form, ...], Machine] = {}
        self._latest: Machine | None = None
        self._watch: Watch | None = None
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiled, (self.fn, self._leaf)

    @property
    def tape(self) -> Tape:
        """The instructions of the latest call. Print it to read them."""
        if self._latest is None:
            raise AttributeError("there is no tape until the function has been called")
        return self._latest.tape

    def __call__(self, *args: Any) -> Any:
        """`fn(*args)`, as a float or an array. Given Values, it runs `fn` itself, so as not to cut their graph."""
        if hooks.tracer() or any(map(_has_values, args)):
            return np.array(self.fn(*map(_as_values, args)), dtype=object)[()]
        columns = [_numbers(arg)[None] for arg in args]
        result = self.machine(columns, args).evaluate(*columns or [np.empty((1, 0))])[0]
        return result if result.ndim else float(result)

    def value_and_grad(self, *args: Any) -> tuple[float, tuple[Any, ...]]:
        """`fn(*args)`, and its gradient by each argument: a float, or an array of that argument's shape."""
        columns = [_numbers(arg)[None] for arg in args]
        machine = _one_output(self.machine(columns, args), "value_and_grad")
        value, gradient = machine.value_and_gradient(side_by_side(columns or [np.empty((1, 0))])[0])
        parts = _split(gradient, [column.shape[1:] for column in columns])
        return value, tuple(part if part.ndim else float(part) for part in parts)

    def map(self, *data: ArrayLike) -> Floats:
        """`fn` on each row of the given arrays."""
        columns = _rows(data)
        return self.machine(columns, data).evaluate(*columns)

    def backward(self, *data: ArrayLike) -> float:
        """The mean of `fn` over the rows. Adds its gradient to `.grad` of the leaves that `fn` closes over."""
        columns = _rows(data)
        if not len(columns[0]):
            raise ValueError("backward needs at least one row")
        return _one_output(self.machine(columns, data), "backward").backward(*columns)

    def machine(self, columns: Sequence[Floats], given: Sequence[object] = ()) -> Machine:
        """The machine for rows like those of `columns`, from a new trace if there is none or it is stale."""
        hooks.forbid("calling map, backward or value_and_grad")
        as_arrays = [isinstance(x, np.ndarray) for x in given] or [False] * len(columns)
        forms = tuple([(column.shape[1:], as_array) for column, as_array in zip(columns, as_arrays, strict=True)])
        with self._lock:
            if self._watch and self._watch.changed():
                self._machines.clear()
            if forms not in self._machines:
                self._machines[forms] = self._trace(columns, forms)
                self._watch = Watch(self.fn)
            self._latest = self._machines[forms]
            return self._latest

    def _trace(self, columns: Sequence[Floats], forms: tuple[_Form, ...]) -> Machine:
        def on_inputs(inputs: list[Value]) -> Any:
            parts = _split(np.array(inputs, dtype=object), [shape for shape, _ in forms])
            return self.fn(
                *(x if as_array and x.ndim else x.tolist() for x, (_, as_array) in zip(parts, forms, strict=True))
            )

        row = [x for c in columns for x in (c[0] if len(c) else np.zeros(c.shape[1:])).ravel().tolist()]
        return Machine(lay_out(trace(on_inputs, row, self._leaf)))


def _split(flat: NDArray[Any], shapes: list[tuple[int, ...]]) -> list[NDArray[Any]]:
    parts, start = [], 0
    for shape in shapes:
        parts.append(flat[start : (start := start + math.prod(shape))].reshape(shape))
    return parts


def _numbers(given: Any) -> NDArray[Any]:
    try:
        array = np.asarray(given)
    except ValueError:
        raise ValueError("an argument is ragged: its rows must all have one length") from None
    if array.dtype.kind in "fiub":
        return array
    return np.reshape([x.data if isinstance(x, Value) else real(x) for x in array.ravel().tolist()], array.shape)


def _rows(data: Sequence[ArrayLike]) -> list[Floats]:
    columns = [_numbers(array) for array in data]
    if not columns or not all(column.ndim for column in columns):
        raise ValueError("expected an array of rows for each argument of the function")
    if len({len(column) for column in columns}) > 1:
        raise ValueError(f"the arrays must have equally many rows, but have {[len(column) for column in columns]}")
    return columns


def _has_values(arg: Any) -> bool:
    if isinstance(arg, (list, tuple)) or (isinstance(arg, np.ndarray) and arg.dtype == object and arg.ndim):
        return not {float, int}.issuperset(map(type, arg)) and any(map(_has_values, arg))
    return isinstance(arg, Value)


def _as_values(arg: Any) -> Any:
    values = np.frompyfunc(as_value, 1, 1)(np.array(arg, dtype=object))
    return values.tolist() if isinstance(arg, (list, tuple)) else values


def _one_output(machine: Machine, call: str) -> Machine:
    if len(machine.tape.outputs) != 1:
        raise ValueError(f"{call} needs a function with one output, but this one has {len(machine.tape.outputs)}")
    return machine
