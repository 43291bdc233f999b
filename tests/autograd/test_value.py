import contextlib
import copy
import gc
import math
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import eager, python

import autograd as ag
import nn
from autograd import Value


def test_backward_adds_to_leaves_and_overwrites_the_rest():
    x = Value(3)
    h = x * 2
    y = h * 5
    for times in 1, 2, 3:
        y.backward()
        assert (x.grad, h.grad, y.grad) == (10 * times, 5, 1)
    x.grad = 0
    y.backward()
    (h * 7).backward()
    assert x.grad == 24


def test_gradients_are_taken_where_the_forward_pass_was():
    x = Value(3)
    square, growth, fused = x * x, x.exp(), ag.dot([x], [x])
    x.data = growth.data = 300
    for y, slope, curvature in (square, 6, 2), (growth, math.exp(3), math.exp(3)), (fused, 6, 2):
        x.grad = 0
        y.backward()
        assert x.grad == ag.grad(y, x).data == ag.steps(y)[-1].total == slope
        assert ag.hessian(y, [x])[0][0].data == curvature


def test_each_operator_is_one_node():
    x = Value(49)
    for y in x - 1, 1 - x, x / 49, 2 / x, -x, abs(x), 2**x, x < 3:
        assert y.inputs == (x,)
        assert len(ag.steps(y)) == 1
    assert ((x / 49).data, (x * x).inputs, (x * x).op, x.op, x.inputs) == (1, (x, x), "mul", None, ())


@pytest.mark.parametrize("bad", ["2", [1], 1j, None, np.array([1.0]), Value(1)])
def test_only_real_numbers(bad):
    x = Value(1)
    for attempt in lambda: Value(bad), lambda: setattr(x, "data", bad), lambda: setattr(x, "grad", bad):
        with pytest.raises(TypeError, match="real number"):
            attempt()
    assert (x.data, x.grad) == (1, 0)


@pytest.mark.parametrize("number", [2, True, np.float32(2), np.int64(2), np.uint8(2), np.True_])
def test_every_real_becomes_a_float(number):
    x = Value(number)
    x.grad = number
    assert {type(v) for v in (x.data, x.grad, (x * number).data, (number / x).data, (x**number).data)} == {float}


def test_math_functions_refuse():
    with pytest.raises(TypeError, match=r"autograd\.exp.*\.data"):
        math.exp(Value(1))
    assert f"{Value(2 / 3):.3f}" == "0.667"


def test_comparisons():
    a, b, twin = Value(1), Value(2), Value(1)
    assert max(a, b) is b
    assert sorted([b, a]) == [a, b]
    assert a == 1 and a != 2 and a != twin and ag.equal(a, twin) and not Value(0)
    assert len({a, twin}) == 2
    assert a != "1"
    assert (a > 0) == (b > 0) and (a > 0) != (b < 0) and (a > 0) & np.True_
    with pytest.raises(TypeError, match="brackets"):
        a & b


def test_numpy_never_recurses():
    x = Value(0.5)
    assert (x % np.float64(2)).data == 0.5 and (np.float64(2) // x).data == 4
    assert np.std([Value(1), Value(3)]).data == np.var([Value(1), Value(3)]).data == 1
    for function in np.isclose, np.fmod, np.copysign, np.gcd, np.ldexp, np.logical_xor, np.equal, np.left_shift:
        with contextlib.suppress(TypeError, AttributeError):
            assert function(x, 0.5) is not None


@pytest.mark.parametrize(
    "name",
    ["arcsin", "arccos", "arcsinh", "arctanh", "log2", "log10", "floor", "ceil", "sign", "hypot", "logaddexp", "mod"],
)
def test_numpys_names(name):
    function = getattr(np, name)
    numbers = [0.3, 0.2][: function.nin]
    assert function(*map(Value, numbers)).data == pytest.approx(function(*numbers))
    if name != "logaddexp":  # which NumPy does not offer on an array of objects
        (found,) = function(*(np.array([Value(x)]) for x in numbers))
        assert getattr(found, "data", found) == pytest.approx(function(*numbers))


def test_take_gives_a_row():
    rows = [[Value(1), Value(2)], [Value(3), Value(4)]]
    assert ag.take(rows, 1) == ag.take(rows, Value(1)) == rows[1]


@ag.compile
def doubled(x):
    return 2 * x


CUBE = ag.define_op("cube", lambda x: x**3, lambda x, out: 3 * x * x)


def test_compiled_functions_and_custom_ops_can_be_pickled():
    assert pickle.loads(pickle.dumps(doubled))(2) == 4
    model = nn.Neuron(1, CUBE, seed=0)
    assert pickle.loads(pickle.dumps(model))([2]).data == model([2]).data


@pytest.mark.parametrize(
    ("f", "expected"),
    [
        (lambda x: np.sum(x * np.array([1, 2])), [6, 3]),
        (lambda x: np.mean(np.array([1, 3]) / x), [1, -0.5]),
        (lambda x: np.dot([x, x], [1, 2]), [6, 3]),
        (lambda x: (np.eye(2) @ np.array([x, x * x]))[1], [4, 4]),
        (lambda x: np.exp([x])[0] - np.exp(x) + np.tanh(x * 0), [0, 0]),
        (lambda x: np.arctan([x * 0])[0] + np.arctan2(0, x), [0, 0]),
        (lambda x: np.maximum(x, 2), [2, 0.5]),
        (lambda x: np.clip(x, 0, 1), [1, 0]),
        (lambda x: np.square(x) + np.abs(-x) + (np.float64(1) < x), [7, 5]),
    ],
)
def test_numpy_runs_on_values(f, expected):
    assert eager(f, [2]) == expected
    value, (slope,) = ag.compile(f).value_and_grad(2)
    assert [value, slope] == expected


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_leaves_copy_and_keep_what_they_share(clone):
    x = Value(2, label="x")
    x.grad = 1
    a, b = clone([x, x])
    (a * b).backward()
    assert a is b and (a.data, a.label, a.grad, x.grad) == (2, "x", 5, 1)
    with pytest.raises(TypeError, match="detach"):
        clone(x * 2)
    assert clone((x * 2).detach()).data == 4


def test_a_chain_of_a_million_ops():
    x = y = Value(1)
    for _ in range(1_000_000):
        y = y + 0.5
    y.backward()
    assert x.grad == ag.grad(y, x).data == 1
    assert "500001" in repr(y)
    del y


@pytest.mark.parametrize("constant", [1.0001, 1])
def test_a_node_is_small_and_in_no_cycle(constant):
    while gc.collect():
        pass
    tracemalloc.start()
    y = Value(1)
    for _ in range(20_000):
        y = y * constant
    y.backward()
    used = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    del y
    assert used <= 350 * 20_000 + 10_000  # the rest is for the calls, however many nodes they make
    assert gc.collect() == 0


def test_threads_on_separate_graphs():
    def slope(number):
        return eager(lambda x: sum(x * i for i in range(2000)) * number, [1])[1]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(slope, range(8))) == [1999000 * number for number in range(8)]


def test_importing_loads_nothing_heavy():
    code = "import sys, autograd, nn, viz; print({'llvmlite', 'scipy', 'matplotlib', 'pygraphviz'} & set(sys.modules))"
    assert python("-c", code).stdout == "set()\n"
