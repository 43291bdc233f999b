"""Matrix products and `einsum`. Each entry of a result is one `dot` node."""

import math
import string
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from autograd import reductions
from autograd.arrays.entries import Objects, flat, kind_of, objects, retyped
from autograd.arrays.limits import require_size
from autograd.arrays.ndarray import Array, implements, wrapped
from autograd.op import real
from autograd.reductions import DOT
from autograd.value import Value


class _Line(NamedTuple):
    """A row or a column. It is read once, however many dots it is in."""

    entries: list[Any]
    inputs: tuple[Value | None, ...]
    numbers: tuple[float, ...]
    kinds: set[type]

    @classmethod
    def of(cls, entries: list[Any]) -> _Line:
        inputs = tuple([x if isinstance(x, Value) else None for x in entries])
        numbers = tuple([x._data if isinstance(x, Value) else real(x) for x in entries])
        return cls(entries, inputs, numbers, set(map(kind_of, {type(x): x for x in entries}.values())))


def _dot(a: _Line, b: _Line) -> Any:
    if Value in a.kinds or Value in b.kinds:
        return Value(math.sumprod(a.numbers, b.numbers), None, DOT, a.inputs + b.inputs, a.numbers + b.numbers)
    kinds, total = a.kinds | b.kinds, reductions.dot(a.entries, b.entries)
    if kinds and kinds <= {bool, np.bool_}:
        return retyped(total > 0, np.bool_)
    return retyped(total, np.float64 if kinds & {float, np.float64} or not kinds else np.int64)


@implements(np.matmul, np.linalg.matmul)
def matmul(a: Any, b: Any) -> Objects:
    """`a @ b`. The axes before the last two are broadcast."""
    a, b = objects(a), objects(b)
    if not a.ndim or not b.ndim or a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise ValueError(f"cannot multiply the shapes {a.shape} and {b.shape}: a's last axis must match b's rows")
    left = a if a.ndim > 1 else a[None]
    right = b.swapaxes(-1, -2) if b.ndim > 1 else b[None]
    results = math.prod(np.broadcast_shapes(left.shape[:-2], right.shape[:-2])) * left.shape[-2] * right.shape[-2]
    require_size(f"multiplying the shapes {a.shape} and {b.shape}", results, results * a.shape[-1])
    rows, columns = _lines(left)[..., :, None], _lines(right)[..., None, :]
    result: Objects = np.frompyfunc(_dot, 2, 1)(rows, columns)
    if b.ndim == 1:
        result = result[..., 0]
    if a.ndim == 1:
        result = result[..., 0, :] if b.ndim > 1 else result[..., 0]
    return result


def _lines(matrices: Objects) -> Objects:
    rows = matrices.reshape(math.prod(matrices.shape[:-1]), matrices.shape[-1]).tolist()
    return flat(map(_Line.of, rows)).reshape(matrices.shape[:-1])


@implements(np.tensordot)
def tensordot(a: Any, b: Any, axes: Any = 2) -> Objects:
    a, b = objects(a), objects(b)
    summed = (range(-axes, 0), range(axes)) if isinstance(axes, int) else [np.atleast_1d(x).tolist() for x in axes]
    count = len(summed[0])
    a, b = np.moveaxis(a, summed[0], range(-count, 0)), np.moveaxis(b, summed[1], range(count))
    outer, inner = a.shape[: a.ndim - count], a.shape[a.ndim - count :]
    if inner != b.shape[:count]:
        raise ValueError(f"cannot sum over axes of the sizes {inner} and {b.shape[:count]}")
    left, right = a.reshape(math.prod(outer), math.prod(inner)), b.reshape(math.prod(inner), math.prod(b.shape[count:]))
    return matmul(left, right).reshape(outer + b.shape[count:])


@implements(np.dot)
def dot(a: Any, b: Any) -> Any:
    if not objects(a).ndim or not objects(b).ndim:
        return np.multiply(a, b)
    return tensordot(a, b, (-1, -min(objects(b).ndim, 2)))


@implements(np.inner)
def inner(a: Any, b: Any) -> Any:
    return tensordot(a, b, (-1, -1)) if objects(a).ndim and objects(b).ndim else np.multiply(a, b)


@implements(np.vdot)
def vdot(a: Any, b: Any) -> Objects:
    return matmul(objects(a).ravel(), objects(b).ravel())


@implements(np.vecdot, np.linalg.vecdot)
def vecdot(a: Any, b: Any, axis: int = -1) -> Objects:
    return einsum("...i,...i", np.moveaxis(objects(a), axis, -1), np.moveaxis(objects(b), axis, -1))


@implements(np.matvec)
def matvec(a: Any, b: Any) -> Objects:
    return einsum("...ij,...j", a, b)


@implements(np.vecmat)
def vecmat(a: Any, b: Any) -> Objects:
    return einsum("...i,...ij", a, b)


@implements(np.einsum)
def einsum(subscripts: str, *operands: Any, optimize: object = False) -> Objects:
    """The operands are multiplied in turn, and each letter is summed over as soon as nothing later needs it."""
    if not isinstance(subscripts, str):
        raise TypeError("np.einsum on Values takes its subscripts as a string")
    arrays = list(map(objects, operands))
    np.einsum(subscripts, *(np.broadcast_to(False, x.shape) for x in arrays))  # NumPy's errors, for a bad call
    terms, output = _letters(subscripts, [x.ndim for x in arrays])
    sizes: dict[str, int] = {}
    for term, entries in zip(terms, arrays, strict=True):
        sizes |= {letter: size for letter, size in zip(term, entries.shape, strict=True) if sizes.get(letter, 1) == 1}

    result, letters = np.empty((), object), ""
    for place, (term, entries) in enumerate(zip(terms, arrays, strict=True)):
        later = output + "".join(terms[place + 1 :])
        entries = np.broadcast_to(entries, [sizes[letter] for letter in term])
        entries, term = _kept(entries, term, letters + later)
        result, letters = _contract(result, letters, entries, term, later) if place else (entries, term)
    return _arranged(result, letters, output)


def _letters(subscripts: str, ndims: list[int]) -> tuple[list[str], str]:
    """The letters of each operand and of the result, with spare ones in place of `...`."""
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    terms = inputs.split(",")
    counts = [ndim - len(term.replace("...", "")) for term, ndim in zip(terms, ndims, strict=True)]
    spare = "".join(letter for letter in string.ascii_letters if letter not in subscripts)[: max(counts)]
    if not arrow:
        output = "..." + "".join(sorted(x for x, uses in Counter(inputs).items() if x.isalpha() and uses == 1))
    terms = [term.replace("...", spare[len(spare) - count :]) for term, count in zip(terms, counts, strict=True)]
    return terms, output.replace("...", spare)


def _arranged(entries: Objects, letters: str, wanted: str) -> Objects:
    """The axes in another order, and the diagonal for a letter that repeats. NumPy does that to the positions."""
    positions = np.einsum(f"{letters}->{wanted}", np.arange(entries.size).reshape(entries.shape))
    return entries.ravel()[np.ravel(positions)].reshape(np.shape(positions))


def _kept(entries: Objects, letters: str, needed: str) -> tuple[Objects, str]:
    """Sum over the letters that are not needed."""
    distinct = "".join(dict.fromkeys(letters))
    entries = _arranged(entries, letters, distinct)
    if axes := tuple(i for i, letter in enumerate(distinct) if letter not in needed):
        entries = objects(entries.view(Array).sum(axis=axes))
    return entries, "".join(letter for letter in distinct if letter in needed)


def _contract(a: Objects, of_a: str, b: Objects, of_b: str, needed: str) -> tuple[Objects, str]:
    """Two operands as a stack of matrix products."""
    shared = "".join(x for x in of_a if x in of_b and x in needed)
    summed = "".join(x for x in of_a if x in of_b and x not in needed)
    rows, columns = "".join(x for x in of_a if x not in of_b), "".join(x for x in of_b if x not in of_a)
    sizes = dict(zip(of_a + of_b, a.shape + b.shape, strict=True))

    def stack(entries: Objects, letters: str, *groups: str) -> Objects:
        return _arranged(entries, letters, "".join(groups)).reshape(
            [math.prod(map(sizes.__getitem__, g)) for g in groups]
        )

    left, right = stack(a, of_a, shared, rows, summed), stack(b, of_b, shared, summed, columns)
    product = matmul(left, right) if summed else objects(wrapped(left) * right)
    letters = shared + rows + columns
    return product.reshape([sizes[letter] for letter in letters]), letters
