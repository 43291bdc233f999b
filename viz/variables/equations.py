"""The backward step of a statement as a textbook's equation, such as ∂L/∂W = ∂L/∂z · xᵀ.

However a statement was written, its graph says what the gradients are. So each usual form is simply tried, and is
accepted only if it gives those gradients: at the program's own numbers, and at other numbers of either sign.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from autograd.derivatives import Derivatives, reverse_sweep
from autograd.graph import operands, rule, serial
from autograd.interop.dtypes import Floats
from viz import text
from viz.graph.graph import NumberedGraph
from viz.variables.program import Program, Variable

_MOST_ENTRIES = 2_000_000  # of a product that is tried
_FACTORS = [(1, 1), *2 * [(0.8, 1.2)], (-1.2, -0.8), *4 * [(-1.5, 1.5)]]  # their range, in each trial


class Term(NamedTuple):
    """Part of a formula, with its numbers in each trial along the first axis."""

    words: str
    numbers: Floats

    @property
    def shape(self) -> tuple[int, ...]:
        return self.numbers.shape[1:]

    @property
    def grouped(self) -> str:
        return f"({self.words})" if " " in self.words else self.words


class Trial(NamedTuple):
    """One run of a statement, forward and back."""

    values: dict[Variable, Floats]
    upstream: Floats
    shares: dict[Variable, Floats]  # of the gradient, for each input

    def is_finite(self, made: Variable) -> bool:
        return all(np.isfinite(numbers).all() for numbers in [self.values[made], *self.shares.values()])


def equations(program: Program, made: Variable) -> dict[Variable, str | None]:
    """For each input of a statement, a formula for the gradient that it gets from there; None if no usual one fits."""
    inputs, generator = [x for x in made.inputs if not x.is_data], np.random.default_rng(0)
    with np.errstate(all="ignore"):
        try:
            trials = [_trial(program.graph, made, generator, *factors) for factors in _FACTORS]
        except ValueError, ArithmeticError:  # an index, say, cannot be nudged
            return dict.fromkeys(inputs)
        trials = [trial for trial in trials if trial.is_finite(made)]  # a logarithm, say, takes only one sign
        if len(trials) < 3:
            return dict.fromkeys(inputs)
        terms = {x: Term(x.name, np.array([trial.values[x] for trial in trials])) for x in [*made.inputs, made]}
        upstream = Term(program.gradient_name(made), np.array([trial.upstream for trial in trials]))
        found = {}
        for x in inputs:
            shares = np.array([trial.shares[x] for trial in trials])
            forms = _forms(upstream, terms[made], terms[x], [terms[other] for other in made.inputs if other is not x])
            fitted = (_fitted(form, shares) for each in forms for form in _reshaped(each, x.values.shape))
            found[x] = next(filter(None, fitted), None)
    return found


def _trial(graph: NumberedGraph, made: Variable, generator: np.random.Generator, low: float, high: float) -> Trial:
    """Run the statement's ops with each input times a random factor, and back from a random gradient."""
    values, number = {x: x.values for x in made.inputs}, dict[int, float]()
    for x in (x for x in made.inputs if not x.is_data):
        change = generator.uniform(low, high, x.values.shape) - 1
        values[x] = x.values + change * np.where(x.values, x.values, 1)  # a 0 must move too
        number |= zip(x.nodes.ravel().tolist(), np.ravel(values[x]).tolist(), strict=True)
    partials = {}
    for node in made.body:
        op, (inputs, seen) = rule(graph.nodes[node]), operands(graph.nodes[node])
        given = [old if x is None else number[graph.index[id(x)]] for x, old in zip(inputs, seen, strict=True)]
        number[node] = op.compute(*given)
        pairs = zip(inputs, op.partials_at(inputs, given, number[node]), strict=True)
        partials[id(graph.nodes[node])] = [(x, partial) for x, partial in pairs if x is not None]
    values[made] = np.where(made.nodes >= 0, made.pick(number), made.values)
    upstream = generator.uniform(0.5, 1.5, made.nodes.shape) * (made.nodes >= 0)
    totals = passed_back(graph, made, upstream, lambda node: partials[id(node)])
    return Trial(values, upstream, {x: x.pick(totals) for x in made.inputs})


def passed_back(graph: NumberedGraph, made: Variable, upstream: Floats, partials: Derivatives) -> dict[int, float]:
    """The gradients that a statement hands to the nodes that it used, if `upstream` is that of its result."""
    pairs = zip(made.nodes.ravel().tolist(), np.ravel(upstream).tolist(), strict=True)
    seeds = {serial(graph.nodes[node]): seed for node, seed in pairs if node >= 0 and seed}
    steps = reverse_sweep([graph.nodes[node] for node in made.body], seeds, partials)
    return {graph.index[id(step.input)]: step.total for step in steps}


def _forms(upstream: Term, made: Term, x: Term, others: list[Term]) -> Iterator[Term]:
    """The usual right-hand sides, simplest first, up to a constant factor and a sum."""
    g, h = upstream.numbers, made.numbers
    slopes = [
        Term(f"(1 − {made.words}²)", 1 - h**2),
        Term(f"{made.words} ⊙ (1 − {made.words})", h * (1 - h)),
        Term(f"[{made.words} > 0]", 1.0 * (h > 0)),
        made,
        *(other for other in others if other.shape == made.shape),
    ]
    deltas = [upstream, *(Term(f"{upstream.words} ⊙ {slope.words}", g * slope.numbers) for slope in slopes)]
    factors = [*others, x, *(variant for other in others for variant in _variants(other, x))]
    for delta in deltas:
        yield delta
        for operand in factors:
            yield from _products(delta, operand)
    if made.shape:  # a softmax
        words = f"{made.words} ⊙ ({upstream.words} − sum({upstream.words} ⊙ {made.words}{_axis(made, -1)}))"
        yield Term(words, h * (g - (g * h).sum(axis=-1, keepdims=True)))
    elif x.shape:
        yield from _cross_entropies(upstream, x, others)


def _cross_entropies(upstream: Term, logits: Term, others: list[Term]) -> Iterator[Term]:
    """For one sample, the class may be written in the code. For a batch, it is in some other variable."""
    shares = np.exp(logits.numbers - logits.numbers.max(axis=-1, keepdims=True))
    shares /= shares.sum(axis=-1, keepdims=True)
    classes = np.arange(logits.shape[-1])
    targets = [other for other in others if other.shape == logits.shape[:-1]]
    if len(logits.shape) == 1:
        targets += [Term(str(k), np.array([k], float)) for k in classes[:1000].tolist()]
    for target in targets:
        errors = shares - (target.numbers[..., None] == classes)
        words = f"{upstream.words} · (softmax({logits.words}) − onehot({target.words}))"
        yield Term(words, _spread(upstream, logits.shape) * errors)


def _variants(other: Term, x: Term) -> Iterator[Term]:
    """What a square, a standard deviation or a flattened image leaves in a derivative."""
    for a, b in (x, other), (other, x):
        if _broadcast(a.shape, b.shape) == a.shape:
            yield Term(f"{a.words} − {b.words}", a.numbers - _spread(b, a.shape))
    yield Term(f"√{other.words}", np.sqrt(other.numbers))
    if len(other.shape) > 1:
        yield Term(f"flat({other.words})", other.numbers.reshape(len(other.numbers), -1))


def _axis(term: Term, axis: int) -> str:
    return f", axis={axis % len(term.shape)}" if len(term.shape) > 1 else ""


def _products(delta: Term, other: Term) -> Iterator[Term]:
    """Elementwise, and as matrices. A vector is a column."""
    if (shape := _broadcast(delta.shape, other.shape)) is not None:
        a, b = (_spread(term, shape) for term in (delta, other))
        yield Term(f"{delta.words} {'⊙' if delta.shape and other.shape else '·'} {other.grouped}", a * b)
        yield Term(f"{delta.words} / {other.grouped}", a / b)
    if 0 < len(delta.shape) <= 2 and 0 < len(other.shape) <= 2:
        d, m = (Term(x.grouped, x.numbers.reshape(len(x.numbers), x.shape[0], -1)) for x in (delta, other))
        dt = Term(f"({delta.words})ᵀ", d.numbers.swapaxes(1, 2))
        mt = Term(f"{m.words}ᵀ", m.numbers.swapaxes(1, 2))
        for left, right in (d, mt), (mt, d), (m, d), (d, m), (dt, m), (m, dt):
            if left.shape[1] == right.shape[0] and left.shape[0] * right.shape[1] <= _MOST_ENTRIES:
                product = left.numbers @ right.numbers
                yield Term(f"{left.words} · {right.words}", product[..., 0] if right.shape[1] == 1 else product)


def _broadcast(a: tuple[int, ...], b: tuple[int, ...]) -> tuple[int, ...] | None:
    try:
        shape = np.broadcast_shapes(a, b)
    except ValueError:
        return None
    return shape if math.prod(shape) <= _MOST_ENTRIES else None


def _spread(term: Term, shape: tuple[int, ...]) -> Floats:
    return np.array([np.broadcast_to(numbers, shape) for numbers in term.numbers])


def _reshaped(term: Term, shape: tuple[int, ...]) -> Iterator[Term]:
    """The term in some shape: summed over what the forward pass broadcast, or broadcast over what it summed."""
    if term.shape in (shape, shape[:-1] if shape[-1:] == (1,) else None):
        yield Term(term.words, term.numbers.reshape(-1, *shape))
    elif math.prod(shape) == 1:
        yield Term(f"sum({term.words})", term.numbers.reshape(len(term.numbers), -1).sum(axis=1).reshape(-1, *shape))
    elif _broadcast(term.shape, shape) == shape:
        yield Term(f"{term.words}, repeated", _spread(term, shape))
    else:
        for axis in range(len(term.shape)):
            sums = term.numbers.sum(axis=axis + 1, keepdims=True)
            if shape in (sums.shape[1:], sums.squeeze(axis + 1).shape[1:]):
                yield Term(f"sum({term.words}{_axis(term, axis)})", sums.reshape(-1, *shape))


def _fitted(term: Term, shares: Floats) -> str | None:
    """The term's words, with its constant factor, if the shares are that multiple of it in every trial."""
    factor = float(np.vdot(term.numbers, shares) / np.vdot(term.numbers, term.numbers))
    if not factor or not np.allclose(factor * term.numbers, shares, 1e-9, 1e-12 * abs(shares).max()):
        return None
    sign, size = "−" if factor < 0 else "", abs(factor)
    if math.isclose(size, 1):
        return sign + term.words
    fraction = Fraction(size).limit_denominator(1000)
    is_exact = math.isclose(fraction, size, rel_tol=1e-10)
    return f"{sign}{fraction if is_exact else text.number(size)} · {term.words}"
