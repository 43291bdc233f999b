"""The arguments of many calls of a function, as tables of floats."""

from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from autograd.arrays.entries import NUMBERS, WIDEST
from autograd.compiler.data import shapes
from autograd.compiler.data.shapes import ARRAY, FIXED, Shape
from autograd.compiler.errors import Unsupported
from autograd.interop.dtypes import Floats, Integers
from autograd.value import Value

RAGGED = "ragged"
EXACT = 2.0**53  # a float holds every whole number up to this


class Column(NamedTuple):
    """One argument, for each row. Where the rows have different shapes, `which` says which, and zeros pad the rest."""

    numbers: Any
    shapes: list[Shape]
    which: Integers | None = None
    source: Sequence[object] = ()  # the rows as the user holds them, if a function could change those

    @classmethod
    def of(cls, data: Any) -> Column:
        """From an array, a table, or a sequence of rows."""
        source = data if isinstance(data, (list, tuple, np.ndarray)) else ()
        return cls._of(data)._replace(source=source)  # type: ignore[arg-type]

    @classmethod
    def _of(cls, data: Any) -> Column:
        if hasattr(data, "__array__"):
            data = shapes.as_array(data)
            if data.ndim and data.dtype.kind in WIDEST:
                kind = WIDEST[data.dtype.kind]
                shape = (ARRAY, kind, data.shape[1:]) if data.ndim > 1 else kind
                return cls(
                    data.reshape(len(data), data.size // len(data) if len(data) else len(shapes.kinds_in(shape))),
                    [shape],
                )
        if not isinstance(data, Iterable) or isinstance(data, (str, dict)) or getattr(data, "ndim", 1) == 0:
            raise ValueError("expected an array of rows for each argument of the function")
        found: dict[Shape, int] = {}
        pieces: list[Any] = []
        which = np.array([found.setdefault(shapes.take_apart(row, pieces), len(found)) for row in data], int)
        flat = _exactly(pieces, np.fromiter(chain.from_iterable(pieces), np.float64))

        alike: dict[Shape, list[Shape]] = {}
        for shape in found:
            if (odd := shapes.fixed_in(shape)) is not None:
                raise TypeError(f"a row holds numbers, but one has {odd[2]!r:.40}, which is a {odd[1].__name__}")
            alike.setdefault(_outline(shape), []).append(shape)
        merged = [_with_floats(shapes.common(group)) for group in alike.values()] or [float]
        if len(merged) == 1:
            return cls(flat.reshape(len(which), len(shapes.kinds_in(merged[0]))), merged)
        which = np.array([list(alike).index(_outline(shape)) for shape in found])[which]
        lengths = np.array([len(shapes.kinds_in(shape)) for shape in merged])[which]
        numbers = np.zeros((len(which), lengths.max()), flat.dtype)
        numbers[np.arange(lengths.max()) < lengths[:, None]] = flat
        return cls(numbers, merged, which)

    def shape(self, row: int) -> Shape:
        """The shape of one row."""
        return self.shapes[0 if self.which is None else self.which[row]]

    @property
    def sizes(self) -> tuple[int, ...]:
        """The size of the first row along each axis."""
        return shapes.sizes_of(self.shapes[0])

    def as_lists(self) -> Column:
        """If each row is a lone number, as a sequence of that one number."""
        if self.which is not None or not isinstance(kind := self.shapes[0], type):
            return self
        return Column(self.numbers, [(ARRAY, kind, (1,)) if issubclass(kind, np.generic) else (list, (kind,))])

    def as_numbers(self) -> Column:
        """If each row is a sequence of one number, as that number."""
        shape = self.shapes[0]
        if self.which is not None or self.sizes != (1,) or shape[0] is FIXED:
            return self
        return Column(self.numbers, [shapes.kinds_in(shape)[0]])


def _outline(shape: Shape, leaf: Callable[[type], type] = lambda kind: float) -> Shape:
    if isinstance(shape, type):
        return leaf(shape)
    if shape[0] is FIXED:
        return shape
    return (
        (ARRAY, leaf(shape[1]), shape[2])
        if shape[0] is ARRAY
        else (shape[0], tuple(_outline(x, leaf) for x in shape[1]), *shape[2:])
    )


def _with_floats(shape: Shape) -> Shape:
    """A Value among the data is just its number."""
    return _outline(shape, lambda kind: float if kind is Value else kind)


class Rows:
    """A column for each argument. Or, for a single call, one column whose one row is `(args, kwargs)`."""

    def __init__(self, columns: Sequence[Column], is_call: bool = False) -> None:
        self.columns = columns
        self.is_call = is_call
        self.count = len(columns[0].numbers)
        self.signature: tuple[Hashable, ...] = (
            is_call,
            *[RAGGED if x.which is not None else x.shapes[0] for x in columns],
        )
        self.noise: Floats | None = None  # their random draws, if those have been made already
        self._origin: tuple[Rows, Any] | None = None  # the rows that these were picked from, and how

    @classmethod
    def of(cls, data: Sequence[Any]) -> Rows:
        """From an array of rows for each argument."""
        if not data:
            raise ValueError("expected an array of rows for each argument of the function")
        columns = [Column.of(each) for each in data]
        if len({len(column.numbers) for column in columns}) > 1:
            raise ValueError(f"the arrays must have equally many rows, but have {[len(x.numbers) for x in columns]}")
        return cls(columns)

    @classmethod
    def of_call(cls, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Rows:
        """From the arguments of one call."""
        pieces: list[Any] = []
        shape = shape_of_call(args, kwargs, pieces)
        return cls([Column(_exactly(pieces, joined(pieces))[None], [shape], None, [(args, kwargs)])], True)

    def __getitem__(self, rows: Any) -> Rows:
        columns = [Column(x.numbers[rows], x.shapes, None if x.which is None else x.which[rows]) for x in self.columns]
        picked = Rows(columns, self.is_call)
        picked.noise = None if self.noise is None else self.noise[rows]
        picked._origin = self, rows
        return picked

    @property
    def whole(self) -> Rows:
        """All of the user's data, of which these rows may be a batch."""
        return self._origin[0].whole if self._origin else self

    @property
    def is_ragged(self) -> bool:
        return RAGGED in self.signature

    def with_noise(self, noise: Floats | None) -> Rows:
        rows = self[:]
        rows.noise = noise
        return rows

    def shifted(self, but: Container[object]) -> Rows:
        """Rows of the same shapes with other numbers, apart from those at some pairs of a column and a place."""
        columns = []
        for column, (numbers, kinds, which, _) in enumerate(self.columns):
            shifts = [0 if (column, place) in but else 1 + place % 3 for place in range(numbers.shape[1])]
            columns.append(Column(numbers + shifts, kinds, which))
        return Rows(columns, self.is_call)

    def without_values(self) -> Rows:
        """A call in which each Value is just its number."""
        ((numbers, (shape,), *_),) = self.columns
        return Rows([Column(numbers, [_with_floats(shape)])], True) if shapes.has_values(shape) else self

    def require_floats(self) -> None:
        """Raise Unsupported if there is a whole number that a float would round."""
        for column in self.columns:
            kind = column.numbers.dtype.kind
            if kind == "O" or (kind != "f" and column.numbers.itemsize == 8 and _is_large(column.numbers)):
                problem = "a whole number of more than 53 bits does not fit in a float"
                raise Unsupported(problem, "", "Subtract an offset first, or work in floats.")

    def number(self, row: int) -> int:
        """The place of a row in the user's data."""
        if self._origin is None:
            return row
        outer, picked = self._origin
        return outer.number(range(outer.count)[picked][row] if isinstance(picked, slice) else int(picked[row]))

    def shapes_of(self, row: int) -> tuple[Shape, ...]:
        """The shape of each argument in one row."""
        return tuple(column.shape(row) for column in self.columns)

    def arguments(self, row: int, build: Callable[[int, Shape, Floats], Any]) -> tuple[Any, Any]:
        """The `args` and `kwargs` of one row, from `build(column, shape, numbers)`."""
        built = [build(place, column.shape(row), column.numbers[row]) for place, column in enumerate(self.columns)]
        return built[0] if self.is_call else (built, {})

    @contextmanager
    def plain_arguments(self, row: int) -> Iterator[tuple[Any, Any]]:
        """The arguments as ordinary numbers and arrays. What the block does to them is done to the user's own."""
        number, sources = self.number(row), [column.source for column in self.whole.columns]
        narrow: list[tuple[np.ndarray, np.ndarray]] = []

        def build(column: int, shape: Shape, numbers: Floats) -> Any:
            copy = plain(column, shape, numbers)
            return _own(sources[column][number], copy, narrow) if len(sources[column]) else copy

        try:
            yield self.arguments(row, build)
        finally:
            for own, widened in narrow:
                if own.flags.writeable and own.astype(widened.dtype).tobytes() != widened.tobytes():
                    own[...] = widened


def _own(original: Any, copy: Any, narrow: list[tuple[np.ndarray, np.ndarray]]) -> Any:
    """The user's own object wherever it holds the same kinds of number as our copy, and elsewhere the copy."""
    if isinstance(original, np.ndarray) and isinstance(copy, np.ndarray) and original.shape == copy.shape:
        if original.dtype == copy.dtype and type(original) is np.ndarray:
            return original
        narrow += [(original, copy)] if original.dtype.kind in WIDEST else []
    if type(original) is not type(copy) or not isinstance(copy, (list, tuple, dict)) or len(original) != len(copy):
        return copy
    keys: Any = copy.keys() if isinstance(copy, dict) else range(len(copy))
    parts = [_own(original[key], copy[key], narrow) for key in keys]
    pairs = zip(parts, [original[key] for key in keys], strict=True)
    if all(part is own or (type(part) is type(own) and type(own) in NUMBERS) for part, own in pairs):
        return original
    return shapes.container((type(copy), (), tuple(keys)), parts)


def shape_of_call(args: tuple[Any, ...], kwargs: dict[str, Any], pieces: list[Any]) -> Shape:
    """As `shapes.take_apart((args, kwargs), pieces)`, but quicker."""
    given = tuple, tuple([shapes.take_apart(arg, pieces) for arg in args])
    return tuple, (given, shapes.take_apart(kwargs, pieces) if kwargs else (dict, (), ()))


def joined(pieces: list[Any]) -> Floats:
    """The numbers that `shapes.take_apart` found."""
    return np.concatenate(pieces or [()], dtype=np.float64, casting="unsafe")


def _is_large(numbers: Any) -> bool:
    return bool(numbers.size and not -EXACT < numbers.min() <= numbers.max() < EXACT)


def _exactly(pieces: list[Any], floats: Floats) -> Any:
    """The numbers as `floats`; or as objects, if that has rounded a whole number."""
    items = list(chain.from_iterable(pieces)) if _is_large(floats) else []
    is_rounded = any(isinstance(x, (int, np.integer)) and not -EXACT < x < EXACT for x in items)
    return np.array(items, object) if is_rounded else floats


def plain(column: int, shape: Shape, numbers: Floats) -> Any:
    """An argument made of ordinary numbers and arrays."""
    if not isinstance(shape, type) and shape[0] is ARRAY and shape[1] is not Value:
        return numbers[: len(shapes.kinds_in(shape))].astype(shape[1]).reshape(shape[2])
    return shapes.put_together(
        shape, iter(numbers.tolist()), lambda kind, x: kind(x), lambda kind, xs: np.array(xs, kind)
    )
