"""Each pass, and then the machine code, against the reference evaluator."""

import numpy as np
import pytest

import autograd as ag
import nn
from autograd import Value
from autograd.compiler.backends import decompositions
from autograd.compiler.backends.llvm import jit
from autograd.compiler.backends.llvm.machine import Machine
from autograd.compiler.backends.llvm.ports import Ports
from autograd.compiler.backends.llvm.scans import is_scan
from autograd.compiler.data.rows import Rows
from autograd.compiler.ir.interpreter import evaluate
from autograd.compiler.ir.program import Loop, Product, flattened
from autograd.compiler.passes import pipeline
from autograd.compiler.passes.allocate import allocate
from autograd.compiler.passes.dead_code import eliminate_dead_code
from autograd.compiler.passes.fuse import fuse
from autograd.compiler.passes.initialise import initialise
from autograd.compiler.passes.loops.carry import carry_tangents
from autograd.compiler.runner import Runner

X = np.random.default_rng(0).normal(size=(11, 16))
MLP, CELL, TABLE = nn.MLP(16, [13, 9, 1], "gelu", seed=0), nn.LSTMCell(2, 5, seed=0), nn.Embedding(3, 4, seed=0)
CNN = nn.Sequential(nn.Conv2d(1, 3, 3, padding=1, seed=0), nn.MaxPool2d(2), nn.Conv2d(3, 2, 2, seed=1))
STIFFNESS = Value(2.0)


def recurrent(x):
    state = None
    for pair in x.reshape(8, 2):
        state = CELL(pair, state)
    return ag.sum(state[0])


def attention(x):
    xs = [[a + b for a, b in zip(TABLE((part[0] > 0) * 2), part, strict=True)] for part in x.reshape(4, 4)]
    blends = [ag.dot(ag.softmax(ag.dot(xs[t], key) for key in xs[: t + 1]), x[: t + 1]) for t in range(4)]
    return nn.cross_entropy(blends, (x[1] > 0) * 3)


def simulation(x):
    state, readings = [1.0, 0.0], []
    for step in range(60):
        slopes = [state[1], -STIFFNESS * x[0] ** 2 * ag.sin(state[0])]
        state = [s + 0.05 * slope for s, slope in zip(state, slopes, strict=True)]
        readings += [state[0]] * (step % 10 == 9)
    return sum(reading**2 for reading in readings)


def heat(x):
    for _ in range(20):
        x = x + 0.1 * STIFFNESS * (np.roll(x, 1) + np.roll(x, -1) - 2 * x)
    return x.max()


def irregular(x):
    def tree(xs):
        return xs[0] if len(xs) == 1 else ag.tanh(tree(xs[: len(xs) // 2]) * STIFFNESS - tree(xs[len(xs) // 2 :]))

    total = x[0]
    for i in range(1, 16):
        total = ag.sin(total) + (tree(x[:i]) if i % 3 else 1.0)
    return total


FUNCTIONS = [
    MLP,
    lambda x: ag.sum(nn.samples.flatten(CNN(x.reshape(4, 4)))),
    recurrent,
    attention,
    simulation,
    heat,
    irregular,
]
every_function = pytest.mark.parametrize("fn", FUNCTIONS)


def scheduled(fn):
    executable = Runner(fn).plan(Rows.of([X])).executable
    return executable.program, executable.weights


def eager(fn, row):
    xs = np.array([Value(x) for x in row])
    return xs, fn(xs)


def close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12)


def numbers(table):
    return [[x.data for x in row] for row in table]


@every_function
@pytest.mark.parametrize("careful", [False, True])
def test_each_pass_keeps_the_results_and_the_gradient(fn, careful):
    program, weights = scheduled(fn)
    given = {"row": X, "weights": weights.data, "seed": np.full((len(X), 1), 1 / len(X))}
    ys = [eager(fn, row)[1] for row in X]
    close(evaluate(initialise(program), given, len(X))["results"][:, 0], [y.data for y in ys])
    expected = [slope.data for slope in ag.grad(ag.mean(ys), weights.values)]
    program = pipeline.mean_gradient(program, careful)
    close(evaluate(initialise(program), given, len(X))["gradient"], expected)
    for step in lambda x: initialise(eliminate_dead_code(x)), fuse, eliminate_dead_code, allocate:
        program = step(program)
        close(evaluate(program, given, len(X))["gradient"], expected)

    for target in jit.host(), jit.GENERIC, jit.GENERIC._replace(width=4):
        machine = Machine(
            program, Ports(program.inputs["row"], program.inputs["seed"]), 2 * target.width, target=target
        )
        memory = machine.memory()
        memory.numbers[machine.places(program.inputs["weights"])] = weights.data
        machine.run(memory, X)
        close(memory.numbers[machine.places(program.outputs["gradient"])], expected)


@every_function
def test_derivatives_of_one_row(fn):
    (program, weights), (xs, y) = scheduled(fn), eager(fn, X[0])
    program = pipeline.for_one_row(program, 16)
    given = {"row": X[0], "variables": X[0], "weights": weights.data, "seed": [1.0], "direction": np.eye(16)}
    gradient, hessian = numbers([ag.grad(y, xs)])[0], numbers(ag.hessian(y, xs))
    for finish in initialise, pipeline.optimise:
        close(evaluate(finish(pipeline.gradient(program, False)), given)["gradient"], gradient)
        close(evaluate(finish(pipeline.jacobian_rows(program, False)), given)["gradient"][0], gradient)
        close(evaluate(finish(pipeline.jacobian_columns(program, False)), given, 16)["tangent"][:, 0], gradient)
        close(evaluate(finish(pipeline.hessian_columns(program, False)), given, 16)["tangent"], hessian)
    f = ag.compile(fn)
    close(f.grad(X[0]), gradient)
    close(f.hessian(X[0]), hessian)
    for copies in 2, 20:
        close(ag.compile(lambda x, n=copies: [fn(x)] * n).jacobian(X[0]), [gradient] * copies)


def spring(x, steps=90):
    place, speed, readings = x[3] * 2, 0.0, []
    for step in range(steps):
        speed -= 0.05 * (x[0] * ag.sin(place) + STIFFNESS * x[1] * abs(speed) + x[2] ** 2 * np.cos(step))
        place += 0.05 * speed
        readings += [place] * (step % 9 == 0)
    return [*readings, ag.max([place, speed, place]), ag.dot(readings, readings), x[0], 3.0]


@pytest.mark.parametrize("steps", [1, 17, 90])
def test_a_small_simulation_carries_its_tangents(steps):
    xs, ys = eager(lambda x: spring(x, steps), X[0, :4])
    expected = numbers(ag.grad(Value(0) + y, xs) for y in ys)
    f = ag.compile(lambda x: spring(x, steps))
    close(f.jacobian(X[0, :4]), expected)
    close(ag.compile(lambda x: spring(x, steps)[-3]).grad(X[0, :4]), expected[-3])
    if steps == 90:
        program = pipeline.optimise(carry_tangents(pipeline.for_one_row(f.tape.program, 4)))
        assert [is_scan(program, each) for each in program.code if isinstance(each, Loop)] == [True]
        close(
            evaluate(program, {"row": X[0, :4], "variables": X[0, :4], "weights": [2.0]})["gradient"],
            np.ravel(expected),
        )


@pytest.mark.parametrize("variables", [1, 2, 3, 5, 8])
def test_a_runge_kutta_solver_is_one_scan(variables):
    def solve(p):
        def slope(a, b):
            return b, p[0] * (1 - a * a) * b - ag.mean(p) * a

        state, h, readings = (p[-1], 0.0), 0.05, []
        for _ in range(60):
            k1 = slope(*state)
            k2 = slope(*(x + h / 2 * k for x, k in zip(state, k1, strict=True)))
            k3 = slope(*(x + h / 2 * k for x, k in zip(state, k2, strict=True)))
            k4 = slope(*(x + h * k for x, k in zip(state, k3, strict=True)))
            state = [state[i] + h / 6 * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i]) for i in range(2)]
            readings.append(state[0])
        return readings

    xs, ys = eager(solve, abs(X[0, :variables]))
    close((f := ag.compile(solve)).jacobian(abs(X[0, :variables])), numbers(ag.jacobian(ys, xs)))
    program = pipeline.optimise(carry_tangents(pipeline.for_one_row(f.tape.program, variables)))
    assert is_scan(program, max((each for each in program.code if isinstance(each, Loop)), key=lambda x: x.rounds))


def test_an_unused_branch_of_a_simulation_leaks_no_nan():
    def decay(k):
        x = 1.0
        for _ in range(40):
            x = ag.where(x > 0, x - 0.01 * k * x, ag.sqrt(-x) * k)
        return x

    assert ag.compile(decay).grad(1.0) == pytest.approx(-0.4 * 0.99**39)


def test_repeated_code_is_rolled_up():
    def products(fn):
        return [x.a.shape + x.b.shape[:1] for x in flattened(scheduled(fn)[0].code) if isinstance(x, Product)]

    assert products(FUNCTIONS[1])[0] == (3, 9, 16)
    assert (20, 7, 7) in products(recurrent)
    program = pipeline.optimise(pipeline.gradient(pipeline.for_one_row(scheduled(simulation)[0], 1), False))
    assert [is_scan(program, each) for each in program.code if isinstance(each, Loop)] == [True, True]


class OnFloats(decompositions.Emitter):
    """A back end that has only the fewest ops."""

    def constant(self, number):
        return decompositions.Emitted(self, number)

    def emit(self, op, *args):
        return (
            None
            if op in decompositions.DECOMPOSITIONS
            else self.constant(op.compute(*(getattr(x, "handle", x) for x in args)))
        )


@pytest.mark.parametrize("op", decompositions.DECOMPOSITIONS, ids=repr)
def test_each_form_is_its_op(op):
    generator, emitter = np.random.default_rng(0), OnFloats()
    special = [0.0, -0.0, 1.0, -1.0, 2.0, np.inf, -np.inf, np.nan, 1e-300, 1e300, -3.0, 700.0]
    scaled = generator.normal(size=(200, 3)) * 10.0 ** generator.integers(-3, 2, (200, 3))
    for point in [*scaled, *generator.choice(special, (200, 3))]:
        args = point[: len(op.partials)].tolist()
        found = op(*map(emitter.constant, args)).handle
        if op is not decompositions.copysign or not np.isnan(args[1]):
            assert found == pytest.approx(
                op.compute(*args), rel=2e-13, abs=1e-14 * (op.name == "lgamma"), nan_ok=True
            ), args


def test_a_tangent_that_overflows_gives_way_to_the_gradient():
    def f(p):
        s = p[0]
        for _ in range(307):
            s = s * p[1]
        return ag.log(s)

    assert ag.compile(f).grad([2.0, 10.0]) == pytest.approx([0.5, 30.7])


POINTS = np.random.default_rng(1).normal(size=(301, 3))
COUNTS = np.random.default_rng(1).poisson(2, 301)


@pytest.mark.parametrize(
    "term",
    [
        lambda p, x, k: -0.5 * ((x[0] - p[0]) / p[1]) ** 2 - ag.log(p[1]) - 0.9,
        lambda p, x, k: ag.softplus(ag.dot(p, x)) + p[2] + x[1] * ag.sin(p[0] * x[2]),
        lambda p, x, k: ag.exp(p[0] * k) * p[1] - k * p[2],
    ],
    ids=["normal", "regression", "repeated points"],
)
def test_a_long_sum_of_several_kinds_of_term(term):
    def f(p):
        total = 0.0
        for x, k in zip(POINTS, COUNTS, strict=True):
            total += term(p, x, k)
        return total

    point, compiled = [Value(0.3), Value(1.2), Value(-0.4)], ag.compile(f)
    value, (gradient,) = compiled.value_and_grad([x.data for x in point])
    assert value == pytest.approx(f(point).data, 1e-12) == compiled.map([[x.data for x in point]])[0]
    assert gradient == pytest.approx([x.data for x in ag.grad(f(point), point)], 1e-10)
    expected = [[x.data for x in row] for row in ag.hessian(f(point), point)]
    np.testing.assert_allclose(compiled.hessian([x.data for x in point]), expected, 1e-9, 1e-9)
    code = pipeline.for_one_row(compiled.tape.program, 3).code
    assert all(each.a.size + each.b.size < 100 for each in code if isinstance(each, Product))
