"""`np.linalg`, written with ops. So it needs no derivative rules of its own, and it compiles like any other code."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from autograd import reductions, rules
from autograd.arrays.elementwise import over_axes
from autograd.arrays.entries import Objects, apart, flat, objects
from autograd.arrays.limits import require_size
from autograd.arrays.ndarray import implements, unsupported, wrapped
from autograd.observer import NOBODY, observer
from autograd.op import Number
from autograd.reductions import TAKE, dot, holds
from autograd.value import Value

type Vector = list[Number]
type Matrix = list[Vector]


def _less_dot(start: Number, a: Vector, b: Vector) -> Number:
    return start - dot(a, b) if a else start


def _pick(items: Sequence[Number], index: Number) -> Number:
    return TAKE(*items, index) if isinstance(index, Value) else items[int(index)]


class LU:
    """Gaussian elimination with partial pivoting: the rows of A, in the order of `pivots`, are L times U.

    No row is moved. Each pivot's place is worked out with ops, so one compiled program serves every matrix.
    """

    def __init__(self, A: Matrix) -> None:
        size = len(A)
        self.pivots: Vector = []
        self.lower: Matrix = []  # each row of L, up to its diagonal of ones
        self.columns: Matrix = [[] for _ in A]  # each column of U, down to its diagonal
        self.sign: Number = 1.0  # of the permutation
        factors: Matrix = [[] for _ in A]  # for each row of A, the multiple of each pivot row that it has lost
        is_left: Vector = [1.0] * size
        for k, above in enumerate(self.columns):
            rows = [i for i in range(size) if isinstance(is_left[i], Value) or is_left[i]]
            candidates = [_less_dot(A[i][k], factors[i], above) for i in rows]
            place = _place_of_largest(candidates, [is_left[i] for i in rows])
            pivot, row = _pick(candidates, place), _pick(rows, place)
            self.pivots.append(row)
            self.lower.append([_pick([factors[i][m] for i in rows], place) for m in range(k)])
            above.append(pivot)
            for j in range(k + 1, size):
                entry = _pick([A[i][j] for i in rows], place)
                self.columns[j].append(_less_dot(entry, self.lower[k], self.columns[j]))
            rows_passed = reductions.sum(rules.less(i, row) * is_left[i] for i in rows)
            self.sign = self.sign * (1 - 2 * (rows_passed % 2))
            for i, candidate in zip(rows, candidates, strict=True):
                factors[i].append(rules.div(candidate, pivot))
                is_left[i] = is_left[i] - rules.equal(row, i)

    @property
    def diagonal(self) -> Vector:
        return [column[-1] for column in self.columns]

    def solve(self, b: Vector) -> Vector:
        """The x for which A x = b: forward substitution in L, and then back substitution in U."""
        y: Vector = []
        for row, pivot in zip(self.lower, self.pivots, strict=True):
            y.append(_less_dot(_pick(b, pivot), row, y))
        x: Vector = []  # from its last entry to its first
        for k in reversed(range(len(y))):
            row = [column[k] for column in self.columns[:k:-1]]
            x.append(_less_dot(y[k], row, x) / self.columns[k][k])
        return x[::-1]


def _place_of_largest(numbers: Vector, counts: Vector) -> Number:
    """That of the first which is largest in size, among those that count."""
    if observer.get() is NOBODY:  # nothing is being compiled, so the choice need not be in the graph
        sizes = [abs(x._data if isinstance(x, Value) else x) for x in numbers]
        return int(np.argmax(sizes))
    sizes = [rules.where(count, abs(x), -1.0) for x, count in zip(numbers, counts, strict=True)]
    largest, last = reductions.max(sizes), len(sizes) - 1
    return reductions.min(rules.where(rules.equal(size, largest), i, last) for i, size in enumerate(sizes))


def _invertible(A: Matrix) -> LU:
    factors = LU(A)
    if not all(holds(pivot != 0) for pivot in factors.diagonal):
        raise LinAlgError("Singular matrix")
    return factors


def _square(a: Any) -> Objects:
    entries = objects(a)
    if entries.ndim < 2:
        raise LinAlgError(f"{entries.ndim}-dimensional array given. Array must be at least two-dimensional")
    if entries.shape[-1] != entries.shape[-2]:
        raise LinAlgError("Last 2 dimensions of the array must be square")
    require_size(f"factoring the shape {entries.shape}", entries.size, entries.size * entries.shape[-1])
    return entries


def _for_each(function: Callable[[Matrix], Any], matrices: Objects, *shape: int) -> Objects:
    """A function of each matrix in a stack, whose results have some shape."""
    results = np.empty(matrices.shape[:-2] + shape, object)
    for place in np.ndindex(matrices.shape[:-2]):
        results[(*place, ...)] = objects(function(matrices[place].tolist())).reshape(shape)
    return results


@implements(np.linalg.solve)
def solve(a: Any, b: Any) -> Objects:
    a, b = _square(a), objects(b)
    sides = b[:, None] if b.ndim == 1 else b
    if sides.ndim < 2 or sides.shape[-2] != a.shape[-1]:
        raise ValueError(f"solve cannot take a right-hand side of the shape {b.shape} for a matrix of {a.shape}")
    stack = np.broadcast_shapes(a.shape[:-2], sides.shape[:-2])
    unknowns = math.prod(stack + sides.shape[-2:])
    require_size(f"solving for the shape {b.shape}", unknowns, unknowns * a.shape[-1])
    factors = flat(_invertible(a[place].tolist()) for place in np.ndindex(a.shape[:-2])).reshape(a.shape[:-2])
    factors, sides = np.broadcast_to(factors, stack), np.broadcast_to(sides, stack + sides.shape[-2:])
    x = np.empty(sides.shape, object)
    for *place, column in np.ndindex(*stack, sides.shape[-1]):
        x[*place, :, column] = flat(factors[*place, ...].item().solve(sides[*place, :, column].tolist()))
    return apart(x[..., 0] if b.ndim == 1 else x)


@implements(np.linalg.inv)
def inv(a: Any) -> Objects:
    return solve(a, np.eye(_square(a).shape[-1]))


@implements(np.linalg.det)
def det(a: Any) -> Objects:
    return _for_each(_determinant, _square(a))


def _determinant(A: Matrix) -> Number:
    factors = LU(A)
    if all(holds(pivot != 0) for pivot in factors.diagonal[:-1]):
        return factors.sign * math.prod(factors.diagonal)
    # Elimination has divided by 0, yet the determinant has derivatives there too. Bird's method never divides.
    X = A
    for _ in A[1:]:
        later = [-reductions.sum([X[m][m] for m in range(i + 1, len(A))]) for i in range(len(A))]
        upper = [[later[i], *row[i + 1 :]] for i, row in enumerate(X)]
        X = [[dot(row, [other[j] for other in A[i:]]) for j in range(len(A))] for i, row in enumerate(upper)]
    return X[0][0] * (-1) ** (len(A) - 1)


class SlogdetResult(NamedTuple):
    sign: Any
    logabsdet: Any


@implements(np.linalg.slogdet)
def slogdet(a: Any) -> SlogdetResult:
    def both(A: Matrix) -> Vector:
        factors = LU(A)
        if not all(holds(pivot != 0) for pivot in factors.diagonal):
            return [0.0, -math.inf]
        sign = factors.sign * math.prod(map(rules.sign, factors.diagonal))
        return [sign, reductions.sum([rules.log(abs(pivot)) for pivot in factors.diagonal])]

    pairs = _for_each(both, _square(a), 2)
    return SlogdetResult(wrapped(pairs[..., 0]), wrapped(pairs[..., 1]))


@implements(np.linalg.cholesky)
def cholesky(a: Any, /, *, upper: bool = False) -> Objects:
    """As in NumPy, only the one triangle of the matrix is read."""
    a = _square(a)
    if upper:
        return cholesky(a.swapaxes(-1, -2)).swapaxes(-1, -2)
    return apart(_for_each(_cholesky, a, *a.shape[-2:]))


def _cholesky(A: Matrix) -> Matrix:
    L: Matrix = [[] for _ in A]
    for j, row in enumerate(L):
        square = _less_dot(A[j][j], row, row)
        if not holds(square > 0):
            raise LinAlgError("Matrix is not positive definite")
        diagonal = rules.sqrt(square)
        for i in range(j + 1, len(A)):
            L[i].append(_less_dot(A[i][j], L[i], row) / diagonal)
        row.append(diagonal)
    return [row + [0.0] * (len(A) - len(row)) for row in L]


@implements(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    entries = objects(x)
    axes = np.lib.array_utils.normalize_axis_tuple(range(entries.ndim) if axis is None else axis, entries.ndim)
    if ord is None or (len(axes) == 2 and ord == "fro"):
        return over_axes(lambda xs: _vector_norm(xs, 2), entries, axes, keepdims)
    if len(axes) == 1 and not isinstance(ord, str):
        return over_axes(lambda xs: _vector_norm(xs, ord), entries, axes, keepdims)
    if len(axes) == 2 and ord in (1, -1, math.inf, -math.inf):
        sums = over_axes(lambda xs: _vector_norm(xs, 1), entries, axes[0 if abs(ord) == 1 else 1], keepdims=True)
        return over_axes(reductions.max if ord > 0 else reductions.min, sums, axes, keepdims)
    return unsupported(f"np.linalg.norm with ord={ord!r} over {len(axes)} axes", np.linalg.norm, x, ord, axis, keepdims)


def _vector_norm(xs: Vector, order: float) -> Number:
    if order == 2:
        return rules.sqrt(dot(xs, xs))
    if order == 0:
        return reductions.sum([rules.not_equal(x, 0) for x in xs])
    sizes = [abs(x) for x in xs]
    if math.isinf(order):
        return reductions.max(sizes) if order > 0 else reductions.min(sizes)
    if order == 1:
        return reductions.sum(sizes)
    return rules.power(reductions.sum([rules.power(size, order) for size in sizes]), 1 / order)
