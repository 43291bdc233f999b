"""An Array is a NumPy array of Values. It adds no op and no rule: its graph is the same graph of scalars."""

import sys
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from autograd import reductions
from autograd.arrays import indexing
from autograd.arrays.entries import WIDEST, flat, is_proxy, kind_of, objects
from autograd.arrays.numbers import Numbers, read, write
from autograd.interop.dtypes import REAL, Floats
from autograd.observer import observer
from autograd.source import is_library
from autograd.value import Value

# How to answer each of NumPy's functions. The entry for `np.ufunc` answers all the elementwise ones, such as np.exp.
FUNCTIONS: dict[object, Callable[..., Any]] = {}


def implements[F: Callable[..., Any]](*functions: object) -> Callable[[F], F]:
    """Let the decorated function answer some of NumPy's."""

    def register(answer: F) -> F:
        FUNCTIONS.update(dict.fromkeys(functions, answer))
        return answer

    return register


def array(numbers: ArrayLike | Value | Collection[Any], label: str | None = None) -> Array:
    """An Array of the same shape. Values are kept, and each plain number becomes a new leaf, named after `label`.

    >>> W = array([[1, 2], [3, 4]])
    >>> (W @ [1, 10]).sum().backward()
    >>> W.grad
    array([[ 1., 10.],
           [ 1., 10.]])
    """
    entries = objects(numbers).copy()
    for place, x in np.ndenumerate(entries):
        if isinstance(x, REAL):
            name = f"{label}[{', '.join(map(str, place))}]" if label is not None and place else label
            entries[place] = Value(x, name)
        elif isinstance(x, (list, tuple, np.ndarray)):
            raise ValueError("the rows of an array must all be of one length")
        elif not isinstance(x, Value):
            raise TypeError(f"an array holds real numbers and Values, but has {x!r:.40} at {list(place)}")
    return entries.view(Array)


def wrapped(result: Any) -> Any:
    """A result of NumPy's, with each array of objects as an Array."""
    if type(result) in (list, tuple):
        return type(result)(map(wrapped, result))
    if isinstance(result, np.ndarray) and np.asarray(result).dtype == object:
        return result.view(Array) if result.ndim else result.item()
    return result


def unsupported(name: str, function: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """Raise an error that names a function; unless only proxies have kept NumPy from running it on plain numbers."""

    def plain(thing: Any) -> Any:
        if type(thing) in (list, tuple):
            return type(thing)(map(plain, thing))
        if not isinstance(thing, (Value, Array)):
            return thing
        entries = objects(thing)
        if Value in map(kind_of, entries.flat):
            raise TypeError(
                f"{name} is not supported on Values. Give it their .data if you need no gradient through it, "
                "or write it with the functions that are supported."
            )
        return np.array([kind_of(x)(float(x)) for x in entries.flat]).reshape(entries.shape)[()]

    observer.get().left_graph(name, "Write it with the functions that arrays of Values support.")
    return function(*plain(args), **{key: plain(x) for key, x in options.items()})


class Array(np.ndarray):
    """A NumPy array of Values, which `autograd.array` makes. Plain numbers may be mixed in, as by `np.pad`."""

    @property  # type: ignore[override]
    def data(self) -> Floats:
        """The numbers. Editing them edits the Values."""
        return Numbers.of(objects(self), "data", read(objects(self), "data"))

    @data.setter
    def data(self, new: ArrayLike) -> None:
        write(objects(self), "data", new)

    @property
    def grad(self) -> Floats:
        """The gradients, in the same shape. Editing them edits the Values."""
        return Numbers.of(objects(self), "grad", read(objects(self), "grad"))

    @grad.setter
    def grad(self, new: ArrayLike) -> None:
        write(objects(self), "grad", new)

    def backward(self, upstream: ArrayLike | None = None) -> None:
        """Backpropagate, as if a loss had the gradient `upstream` with respect to this array."""
        if upstream is None and self.size != 1:
            raise ValueError(
                f"backward needs one number to start from, but this array has the shape {self.shape}. "
                "Reduce it, as in y.sum().backward(), or give a gradient of that shape: y.backward(upstream)."
            )
        seeds = np.ones(self.shape) if upstream is None else read(objects(upstream), "data")
        if seeds.shape != self.shape:
            raise ValueError(f"upstream has the shape {seeds.shape}, but the array has {self.shape}")
        total = reductions.dot(objects(self).flat, seeds.ravel().tolist())
        if isinstance(total, Value):
            total.backward()

    def detach(self) -> Array:
        """The same numbers, with no gradient through them."""
        copies = (x.detach() if isinstance(x, Value) else x for x in objects(self).flat)
        return flat(copies).reshape(self.shape).view(Array)

    def copy(self, order: Any = "C") -> Array:
        """Keeps today's numbers, even if `.data` is assigned later. The gradient still flows back to this array."""
        copies = (x * 1.0 if kind_of(x) is Value and x.op is None else x for x in objects(self).flat)
        return flat(copies).reshape(self.shape).view(Array)

    __copy__ = copy

    def __imatmul__(self, other: Any) -> Array:  # type: ignore[misc, override]
        self[...] = self @ other
        return self

    def __array_ufunc__(self, ufunc: Any, method: Any, /, *inputs: Any, **options: Any) -> Any:
        return FUNCTIONS[np.ufunc](ufunc, method, *inputs, **options)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Mapping[str, Any]) -> Any:
        if function in FUNCTIONS:
            return wrapped(FUNCTIONS[function](*args, **kwargs))
        name = f"{function.__module__}.{function.__name__}".replace("numpy", "np", 1)
        return unsupported(name, function, *args, **kwargs)

    def __getitem__(self, key: Any) -> Any:
        parts = key if type(key) is tuple else (key,)
        if type(key) is not int and any(map(indexing.is_traced, parts)):
            return wrapped(indexing.get(objects(self), parts))
        return super().__getitem__(key)

    def __setitem__(self, key: Any, new: Any) -> None:
        entries = objects(self)
        kind = kind_of(entries.flat[0]) if entries.size and is_proxy(entries.flat[0]) else float
        if kind in (np.int64, np.bool_) and not set(map(kind_of, objects(new).flat)) <= {kind, int, bool}:
            observer.get().left_graph("storing a float in an array of whole numbers", "Begin with astype(float).")
        indexing.put(entries, key if type(key) is tuple else (key,), new)

    @property
    def dtype(self) -> Any:
        if not is_library(sys._getframe(1).f_code.co_filename) and any(map(is_proxy, np.asarray(self).flat)):
            observer.get().left_graph("asking for the dtype of a row", "Convert the data before the call.")
        return super().dtype

    def dot(self, other: Any, out: None = None) -> Any:  # type: ignore[override]
        return np.dot(self, other)

    # NumPy goes by the dtype to see that these need floats, and ours does not tell it.

    def mean(self, *args: Any, **kwargs: Any) -> Any:
        return np.ndarray.mean(self.astype(float), *args, **kwargs)

    def var(self, *args: Any, **kwargs: Any) -> Any:
        return np.ndarray.var(self.astype(float), *args, **kwargs)

    def std(self, *args: Any, **kwargs: Any) -> Any:
        return np.ndarray.std(self.astype(float), *args, **kwargs)

    def round(self, decimals: int = 0, out: None = None) -> Any:  # type: ignore[override]
        return np.round(self, decimals)

    def tolist(self) -> Any:
        items = (x.item() if is_proxy(x) else x for x in objects(self).flat)
        return flat(items).reshape(self.shape).tolist()

    def astype(self, dtype: Any, *args: Any, **kwargs: Any) -> Any:
        """A Value stays one, so that no gradient is cut: as a float it is itself, and as an int it is rounded."""
        if np.dtype(dtype).kind not in WIDEST:
            return super().astype(dtype, *args, **kwargs)
        return flat(_as_type(x, np.dtype(dtype)) for x in objects(self).flat).reshape(self.shape).view(Array)

    def _shown(self) -> Floats:
        return np.array([_shown(x) for x in objects(self).flat]).reshape(self.shape)

    def __repr__(self) -> str:
        return f"Array({np.array2string(self._shown(), separator=', ', prefix='Array(')})"

    def __str__(self) -> str:
        return str(self._shown())


def _as_type(x: Any, dtype: np.dtype[Any]) -> Any:
    if is_proxy(x):
        return x.astype(dtype)
    if not isinstance(x, Value):
        return dtype.type(x)
    return x if dtype.kind == "f" else x != 0 if dtype.kind == "b" else x.__trunc__()


def _shown(x: Any) -> Any:
    if is_proxy(x):
        repr(x)  # so that a trace hears of it
        return kind_of(x)(x._data)
    return x._data if isinstance(x, Value) else x


# A lone Value meets NumPy in the same ways, so `value * ndarray` is an Array too.
Value.__array_ufunc__ = Array.__array_ufunc__  # type: ignore[attr-defined]
Value.__array_function__ = Array.__array_function__  # type: ignore[attr-defined]
