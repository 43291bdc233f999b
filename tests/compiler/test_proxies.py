"""Arguments behave as the numbers and arrays that they are."""

import contextlib
import functools
import math
from collections import namedtuple

import numpy as np
import pandas as pd
import pytest

import autograd as ag
import nn
from autograd import Value

W = Value(2.0)
TABLE, MATRIX = [3.0, 5.0, 7.0], np.arange(12.0).reshape(3, 4) / 7
WEIGHTS = np.array([[Value(x) for x in row] for row in MATRIX])


def numbers(result):
    return np.frompyfunc(lambda x: x.data if isinstance(x, Value) else x, 1, 1)(np.array(result, object))


def guarded_division(x, k):
    try:
        return x / k
    except ZeroDivisionError:
        return -1.0


@pytest.mark.parametrize(
    "fn",
    [
        lambda x, k: (W * x > 0) == (k > 0),
        lambda x, k: x * {0: 1.0, 1: 5.0}.get(k, 1.0),
        lambda x, k: x * {0: 10.0, 2: 3.0}.get(2 * k, 1.0),
        lambda x, k: x if k in {1, 2} else -x,
        lambda x, k: 1.0 * (abs(x) == abs(k)),
        lambda x, k: TABLE[k] * x + MATRIX[k, 1] + TABLE[int(abs(x)) % 3] + TABLE[int(x > 0)],
        lambda x, k: sum(x**i for i in range(k + 1)),
        lambda x, k: (x > 0 and k) or 7,
        lambda x, k: max(x, k, 0.5) + sorted([x, k, 1])[1],
        lambda x, k: (x > 0) + (k > 0) + ~np.greater(k, 0),
        lambda x, k: (k & 1) + (k << 2) + (k ^ 3) + k // 2 + divmod(x, 0.75)[1],
        lambda x, k: round(x) + math.floor(x) + math.ceil(x) + math.trunc(x) + (x * 2).is_integer(),
        lambda x, k: x * isinstance(k, int) + 10 * isinstance(x / 2, float) + 100 * np.isscalar(x),
        lambda x, k: (Value(x) * W).tanh(),
        lambda x, k: np.where(x > 0, x, k) * np.exp(x),
        guarded_division,
    ],
)
@pytest.mark.parametrize("form", [list, np.array])
def test_scalars(fn, form):
    xs, ks = form([1.0, -1.0, 2.5, -0.5, 0.0, 1.5]), form([1, 1, 0, 2, 2, 0])
    with np.errstate(all="ignore"):
        expected = [numbers(fn(x, k)) for x, k in zip(xs, ks, strict=True)]
    np.testing.assert_allclose(ag.compile(fn).map(xs, ks), np.array(expected, float), rtol=1e-13)
    assert ag.compile(fn)(xs[0], ks[0]) == pytest.approx(float(expected[0]))


@pytest.mark.parametrize(
    "fn",
    [
        lambda r: ag.mean(r * 2),
        lambda r: (r[:2] + r[2:]) @ r[::2],
        lambda r: r.reshape(2, 2).T @ r.reshape(2, 2),
        lambda r: np.tanh(MATRIX @ r + 1),
        lambda r: np.maximum(WEIGHTS @ r, 0).sum(),
        lambda r: np.where(r > 0, r, 0.1 * r),
        lambda r: ag.where(r > 0, r, 0),
        lambda r: [r.max(), r.min(), r.mean(), r.std(), np.linalg.norm(r), r.prod(), r.dot(r)],
        lambda r: r.reshape(2, 2).max(axis=1, keepdims=True) - r.reshape(2, 2).sum(0),
        lambda r: [(r > 0).sum(), (r > 0).any(), (r > 0).all(), (r > 0).mean(), (r[0] > 0) + (r[1] > 0)],
        lambda r: np.concatenate([np.clip(r, -0.5, 0.5), np.abs(r) ** 0.5, np.cumsum(r), np.cumsum(r > 0)]),
        lambda r: (r > 0).astype(float) * ~(r > 1) + np.sign(r) + np.outer(r, r)[1] + np.diff(r).sum(),
        lambda r: [np.sum([x > 0 for x in r]), np.mean([x > 0 for x in r]), np.array(r > 0).sum(), (r > 0) @ (r < 1)],
        lambda r: np.hstack([r > 0, [1.0]]) + np.hstack([r < 1, [1.0]]),
        lambda r: np.exp(r - r.max()) / np.sum(np.exp(r - r.max())),
    ],
)
def test_numpy_on_a_row_compiles_with_no_branch(fn):
    X = np.random.default_rng(0).normal(size=(300, 4))
    expected, f = np.array([numbers(fn(row)) for row in X], float), ag.compile(fn)
    np.testing.assert_allclose(f.map(X), expected, rtol=1e-11, atol=1e-14)
    assert "run in Python if" not in str(f.tape)
    np.testing.assert_allclose(nn.predict(fn, pd.DataFrame(X)), expected, rtol=1e-11, atol=1e-14)


def test_a_row_has_the_type_of_the_data():
    assert nn.predict(lambda x: len(x * 2), [[1, 3]]).tolist() == [4]
    assert nn.predict(lambda x: len(x * 2), np.array([[1, 3]])).tolist() == [2]
    assert nn.predict(lambda x: TABLE[x[0]] * x[1], [[1, 0.5], [2, 2]]).tolist() == [2.5, 14]
    assert nn.predict(lambda x: x[0] - 128, np.array([[1]], np.uint8)).tolist() == [-127]
    assert ag.compile(lambda r: r[r > 0].sum() + r.argmax()).map(np.array([[1, -2.0], [-1, 3]])).tolist() == [1, 4]


def test_a_caught_index_error():
    table = nn.Embedding(2, 1, seed=0)

    def look_up(x):
        try:
            return table(x[0])[0]
        except IndexError:
            return -9.0

    assert nn.predict(look_up, [7, 0, 1]).tolist() == [-9, table.weight[0][0].data, table.weight[1][0].data]


def test_keywords_and_nested_arguments():
    assert ag.compile(lambda x, k=2: x * k)(3.0, k=4.0) == 12
    f = ag.compile(lambda p, mode=None: p["a"] * p["b"][1] * (2 if mode == "twice" else 1))
    assert (f({"a": 2, "b": [1, 3]}), f({"a": 2, "b": [1, 3]}, mode="twice")) == (6, 12)
    gradient = f.grad({"a": 2, "b": [1, 3]})
    assert (gradient["a"], gradient["b"].tolist()) == (3, [0, 2])


def test_nested_results():
    pair = namedtuple("pair", "out hidden")
    f = ag.compile(lambda x: {"both": pair(x, [x, 2 * x]), "more": (x, [1, 2, x])})
    assert f(1)["both"].hidden.tolist() == [1, 2] and f(1)["more"][0] == 1
    out, hidden = f.map([1, 2])["both"]
    assert (out.tolist(), hidden.tolist()) == ([1, 2], [[1, 2], [2, 4]])
    assert f.jacobian(1.0)["more"][1].tolist() == [0, 0, 1]


def test_the_fields_of_a_named_tuple_can_be_read():
    spring = namedtuple("spring", "stiffness rest")(2.0, [1.0])
    f = ag.compile(lambda x: spring.stiffness * (x - spring.rest[0]))
    assert f(4.0) == 6
    spring.rest[0] = 2.0
    assert f(4.0) == 4


def test_whole_numbers_too_large_for_a_float():
    def scramble(k):
        return (k * 6364136223846793005 + 1) % 1000

    with pytest.warns(ag.EagerWarning, match="53 bits"):
        assert ag.compile(scramble).map([1, 2]).tolist() == [scramble(1), scramble(2)]


@pytest.mark.parametrize(
    "call",
    [
        lambda f, n: f(n),
        lambda f, n: f.map([3, n])[1],
        lambda f, n: f.map(np.array([3, n]))[1],
        lambda f, n: f.map(np.array([3, n], np.uint64))[1],
    ],
)
def test_a_large_whole_number_is_exact_even_after_small_ones(call):
    f = ag.compile(lambda n: n % 10)
    assert [call(f, n) for n in (15, 26, 37)] == [5, 6, 7]
    with pytest.warns(ag.EagerWarning, match="53 bits"):
        assert call(f, 2**60 + 1) == 7


def halved_in_place(row):
    row[0] = row[0] / 2
    return row


def suppressing(row):
    with contextlib.suppress(ZeroDivisionError):
        return 1 / row.tolist()[0]
    return -1


SERIES, SETTINGS = pd.Series([5.0, 6.0], index=[0, 3]), functools.cache(lambda: {"k": 2.0})


@pytest.mark.filterwarnings("ignore::autograd.EagerWarning")
@pytest.mark.parametrize(
    "fn",
    [
        lambda r: r[1] * (2 if type(r[0]) is np.int64 else 3),
        lambda r: 5 if (r[0].item() > 0) is True else 1,
        lambda r: r / 255 if r.dtype.kind == "i" else r,
        lambda r: np.nan_to_num(r / r).sum(),
        lambda r: 0 if pd.isna(r[1] / r[1]) else 1,
        lambda r: SERIES.get(r[0], 0.0) * r[1],
        lambda r: (r - 1).astype(np.uint8),
        lambda r: np.diff(r > 0),
        lambda r: np.sum(r, where=r > 0),
        halved_in_place,
        suppressing,
    ],
)
@pytest.mark.parametrize("first", range(3))
def test_what_tells_a_number_from_a_value(fn, first):
    X = np.roll([[0, 0], [4, 2], [3, 0]], first, axis=0)
    with np.errstate(all="ignore"):
        expected = [fn(row) for row in X.copy()]
    np.testing.assert_equal(ag.compile(fn).map(X), np.array(expected, float))


@pytest.mark.filterwarnings("ignore::autograd.EagerWarning")
def test_a_cache_is_not_trusted():
    f = ag.compile(lambda x: x * SETTINGS()["k"])
    assert f(1) == 2
    SETTINGS()["k"] = 5.0
    assert f(1) == 5


def test_a_compiled_method():
    class Base:
        k = 2.0

        @ag.compile
        def f(self, x):
            return self.k * x

    class Derived(Base):
        def f(self, x):
            return super().f(x) + 1

    first, second = Derived(), Derived()
    second.k = 7.0
    assert [first.f(1), first.f(1), second.f(1)] == [3, 3, 8]


def test_a_fractional_power_of_a_negative_float_is_complex_as_in_python():
    f = ag.compile(lambda x: abs(x**0.5))
    assert f.map([9.0] * 20_000)[0] == 3
    with pytest.warns(ag.EagerWarning, match="complex"):
        assert f.map([9.0] * 20_000 + [-4.0])[-1] == 2


def test_dots_of_sequences_with_the_same_ends():
    w = [Value(1.0), Value(2.0), Value(3.0)]

    def fn(x):
        a, b = [x[0], x[1], x[3]], [x[0], x[2], x[3]]
        inner = ag.grad(ag.dot(w, a) * ag.dot(w, b), [w[1]])[0]
        return [ag.dot(w, a), ag.dot(w, b), ag.dot(w, [x[0], 5.0, x[3]]), ag.dot(a, b), inner]

    f = ag.compile(fn)
    assert f([1.0, 2.0, 2.0, 1.0]).tolist() == [8, 8, 14, 6, 32]
    assert f([1.0, 2.0, 4.0, 1.0]).tolist() == [8, 12, 14, 10, 56]
