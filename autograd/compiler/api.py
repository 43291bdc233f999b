"""`compile`, and the ways to call what it returns."""

import sys
from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any

import numpy as np

from autograd.arrays import Array
from autograd.arrays.entries import flat, kind_of
from autograd.compiler.data import shapes
from autograd.compiler.data.results import floats
from autograd.compiler.data.rows import Column, Rows
from autograd.compiler.data.shapes import ARRAY, Shape
from autograd.compiler.ir.printer import Listing
from autograd.compiler.runner import Runner
from autograd.compiler.single_call import VALUE, Calls, Found, require_one_output
from autograd.compiler.trace.observed import ObservedRun
from autograd.compiler.trace.proxies import proxy
from autograd.context import Bookkeeping
from autograd.interop.dtypes import REAL, Floats
from autograd.observer import NOBODY, observer
from autograd.value import Value

_MOST_BOUND = 8


class _Bound(dict[int, "Compiled"], Bookkeeping):
    """A compiled method, for each of the objects that it has been called on most lately."""


def compile(fn: Callable[..., Any]) -> Compiled:
    """A fast version of `fn`, which takes and returns numbers, or lists, dicts and arrays of them.

    It gives what `fn` gives on plain numbers, to rounding. Values that `fn` closes over stay live.
    """
    if not callable(fn):
        raise TypeError(f"compile takes a function, but got {type(fn).__name__}")
    return Compiled(fn)


class Compiled:
    """A function that is traced for each shape of its arguments, and then replayed as machine code."""

    def __init__(self, fn: Callable[..., Any], *_: object) -> None:
        """Pickles of version 0.1 give a second argument."""
        update_wrapper(self, fn, updated=())
        self.fn, self._runner = fn, Runner(fn)
        self._bound = _Bound()
        self._calls = Calls(self._runner)

    def __reduce__(self) -> Any:
        thing: Any = sys.modules.get(self.__module__)
        for name in getattr(self, "__qualname__", "").split("."):
            thing = getattr(thing, name, None)
        return self.__qualname__ if thing is self else (Compiled, (self.fn,))

    def __get__(self, instance: object, owner: object = None) -> Any:
        """As the decorator of a method, it is compiled for each object."""
        if instance is None or not hasattr(self.fn, "__get__"):
            return self
        bound = self._bound.pop(id(instance), None) or Compiled(self.fn.__get__(instance))
        self._bound[id(instance)] = bound
        if len(self._bound) > _MOST_BOUND:
            del self._bound[next(iter(self._bound))]
        return bound

    @property
    def tape(self) -> Listing:
        """The instructions of the latest compiled call. Print it to read them."""
        cache = self._runner.cache
        if cache.unsupported:
            raise AttributeError(f"there is no tape, because the function runs in Python: {cache.unsupported}")
        if cache.latest is None:
            raise AttributeError("there is no tape until the function has been called, and has compiled")
        return cache.latest.listing

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """`fn(*args)`, as floats and arrays. Given Values, it runs `fn` itself, so as not to cut their graph."""
        if not (found := self._calls.repeat(VALUE, args, kwargs)):
            call = Rows.of_call(args, kwargs)
            has_values = shapes.has_values(call.columns[0].shapes[0])
            if isinstance(observer.get(), ObservedRun) and not has_values:  # its effects are its caller's too
                result = self._runner.python.row(call, 0)
                return shapes.arranged(result.shape, floats(result.scalars))
            if has_values or observer.get() is not NOBODY:
                scalars: list[Any] = []
                shape = shapes.result_shape(self.fn(*_as_values(args), **_as_values(kwargs)), scalars)
                return shapes.arranged(shape, flat(scalars).view(Array))
            found = self._calls.run(VALUE, call, 0)
        return shapes.arranged(found[0], found[1])

    def value_and_grad(self, *args: Any, **kwargs: Any) -> tuple[float, tuple[Any, ...]]:
        """`fn(*args)`, and its gradient with respect to each positional argument, in that argument's shape."""
        _, results, gradient, by = self._derivative("value_and_grad", args, kwargs, len(args))
        return results.item(), shapes.arranged(by, gradient)

    def grad(self, *args: Any, **kwargs: Any) -> Any:
        """The gradient with respect to the first argument, in its shape. It suits `jac=` in SciPy's `minimize`."""
        _, _, gradient, by = self._derivative("grad", args, kwargs)
        return shapes.arranged(by[1][0], gradient)

    def jacobian(self, *args: Any, **kwargs: Any) -> Any:
        """The derivatives with respect to the first argument, with the result's axes and then the argument's."""
        shape, _, table, by = self._derivative("jacobian", args, kwargs)
        return _table(shape, by[1][0], table)

    def hessian(self, *args: Any, **kwargs: Any) -> Any:
        """The second derivatives with respect to the first argument, with its axes twice over."""
        _, _, table, by = self._derivative("hessian", args, kwargs)
        return _table(by[1][0], by[1][0], table.reshape(2 * [len(shapes.kinds_in(by))]))

    def _derivative(self, name: str, args: Any, kwargs: Any, count: int = 1) -> Found:
        if len(args) < count:
            raise TypeError(f"{name} is taken with respect to the first positional argument, but there is none")
        calls = self._calls
        return calls.repeat(name, args, kwargs) or calls.run(name, Rows.of_call(args, kwargs).without_values(), count)

    def map(self, *data: Any) -> Any:
        """`fn` on each row of the given arrays. Rows may differ in length."""
        rows = Rows.of(data)
        if rows.count:
            return self._runner.map(rows)
        zeros = Rows([Column(np.zeros((1, x.numbers.shape[1])), x.shapes) for x in rows.columns])
        result = self._runner.python.row(zeros, 0)  # only a call can tell the shape of the result
        return shapes.arranged(result.shape, np.empty((0, len(result.scalars))))

    def backward(self, *data: Any) -> float:
        """The mean of `fn` over the rows. Adds its gradient to `.grad` of the leaves that `fn` closes over."""
        rows = Rows.of(data)
        if not rows.count:
            raise ValueError("backward needs at least one row")
        return float(self._runner.backward(rows, partial(require_one_output, "backward"))[0])


def _table(rows: Shape, columns: Shape, table: Floats) -> Any:
    if rows[0] is not ARRAY:
        return shapes.mapped(rows, table, lambda part, numbers: _table(part, columns, numbers))
    if columns[0] is ARRAY and (sizes := rows[2] + columns[2]):  # the usual case, in one reshape
        return table.reshape(sizes)
    return shapes.arranged(columns, table.reshape(*rows[2], table.shape[-1]))


def _as_values(thing: Any) -> Any:
    """Some arguments, with a proxy for each plain number."""
    if isinstance(thing, REAL) and not isinstance(thing, Value):
        return proxy(kind_of(thing), thing)  # type: ignore[arg-type]
    if isinstance(thing, np.ndarray) and thing.dtype != object:
        return flat(map(_as_values, thing.flat)).reshape(thing.shape).view(Array)
    if type(thing) in (list, tuple):
        return type(thing)(map(_as_values, thing))
    return {key: _as_values(item) for key, item in thing.items()} if type(thing) is dict else thing
