import math
import subprocess
import sys

import numpy as np
from hypothesis import strategies as st

import autograd as ag
from autograd import Value


def same(got, expected, rel=1e-12):
    """Relative closeness with no absolute slack, in which NaN equals NaN."""
    return got == expected or (math.isnan(got) and math.isnan(expected)) or math.isclose(got, expected, rel_tol=rel)


def eager(f, point):
    """The value and the gradient, by backward."""
    xs = [Value(x) for x in point]
    y = f(*xs)
    y.backward()
    return [y.data, *(x.grad for x in xs)]


def symbolic(f, point):
    xs = [Value(x) for x in point]
    y = f(*xs)
    return [y.data, *(g.data for g in ag.grad(y, xs))]


def stepped(f, point):
    xs = [Value(x) for x in point]
    y = f(*xs)
    totals = {y: 1.0} | {step.input: step.total for step in ag.steps(y)}
    return [y.data, *(totals.get(x, 0.0) for x in xs)]


def compiled(f, point):
    value, gradient = ag.compile(f).value_and_grad(*point)
    return [value, *gradient]


def compiled_in_lanes(f, point):
    """With the point in closed-over Values, and enough rows to reach the vector loops."""
    xs = [Value(x) for x in point]
    value = ag.compile(lambda one: f(*(x * one for x in xs))).backward(np.ones(32))
    return [value, *(x.grad for x in xs)]


PATHS = [eager, symbolic, stepped, compiled, compiled_in_lanes]

SMOOTH = [
    lambda a, b, c: a + b,
    lambda a, b, c: a - b * c,
    lambda a, b, c: a * a,
    lambda a, b, c: a / (2 + b.sin()),
    lambda a, b, c: (a * b + c).tanh(),
    lambda a, b, c: a.sigmoid() ** b.cos(),
    lambda a, b, c: ag.dot([a, b, 2], [c, a, b]),
    lambda a, b, c: ag.dot([a, b, c], [0.75, c, 1.0]) + ag.dot([0.3, -2, 1], [c, 1.25, a]),
    lambda a, b, c: ag.sum([a, b, c, a, 0.5]),
    lambda a, b, c: a * b + b * c + c * a + a * 3 + b,
    lambda a, b, c: ag.logsumexp([a, b, c]),
    lambda a, b, c: ag.softmax([a, b, c])[1],
    lambda a, b, c: ag.take([a, b, c], 2) ** 2,
]
KINKED = [
    lambda a, b, c: a.relu(),
    lambda a, b, c: ag.where(a > 0.123, b, c),
    lambda a, b, c: ag.take([a, b], c > 0.123),
    lambda a, b, c: a.detach() * b,
    lambda a, b, c: ag.grad(a.sin() * b, a),
]


def programs(instructions):
    """Random functions whose nodes are shared: each line picks its operands from all the earlier ones."""

    def build(lines):
        def program(*inputs):
            values = list(inputs)
            for instruction, *picks in lines:
                result = instructions[instruction](*(values[-1 - pick % len(values)] for pick in picks))
                values.append(result if len(values) % 3 else result.atan())  # keeps the numbers tame
            return values[-1].atan() + values[len(values) // 2].atan()

        return program

    pick = st.integers(0, 12)
    line = st.tuples(st.integers(0, len(instructions) - 1), pick, pick, pick)
    return st.lists(line, min_size=1, max_size=12).map(build)


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, encoding="utf-8", **options)
