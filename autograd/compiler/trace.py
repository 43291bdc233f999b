"""Tracing: run a function once on ordinary Values, and write down each op as it happens.

The record stands for every later call only if Python never saw a number that could change. So the tracer
refuses a branch or a `.data` on such a number, and runs the function twice to see that it does the same.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from threading import get_ident
from typing import Any, NoReturn

import numpy as np

from autograd import hooks, rules
from autograd.backprop import operands
from autograd.compiler.chance import refuse_chance
from autograd.compiler.errors import TraceError, refusal
from autograd.compiler.watch import Watch
from autograd.ieee import REAL
from autograd.op import Op
from autograd.value import Value

MAX_NODES = 2_000_000
MAX_OPERANDS = 20_000_000  # of wide ops, such as dot

# The nodes that no op computes: an argument, a fixed number, a closed-over Value, a random draw.
INPUT, CONSTANT, LIVE, NOISE = "input", "constant", "live", "noise"


def is_custom(op: object) -> bool:
    """Whether `op` came from `define_op`."""
    return isinstance(op, Op) and op.is_custom


@dataclass
class Graph:
    """What a function did, as numbered nodes in the order that it made them. Its inputs come first."""

    ops: list[Any] = field(default_factory=list)
    args: list[tuple[int, ...]] = field(default_factory=list)
    constants: dict[float | str, int] = field(default_factory=dict)
    live: dict[int, Value] = field(default_factory=dict)
    noise: dict[int, np.random.Generator] = field(default_factory=dict)
    outputs: list[int] = field(default_factory=list)
    width: int = 0  # the number of inputs
    shape: tuple[int, ...] = ()  # of the result

    def add(self, op: object, args: tuple[int, ...] = ()) -> int:
        """Append a node, and return its number."""
        self.ops.append(op)
        self.args.append(args)
        return len(self.args) - 1

    def constant(self, number: float) -> int:
        """The node that holds `number`."""
        key = number if number and number == number else repr(number)  # -0.0 and NaN make poor keys
        if key not in self.constants:
            self.constants[key] = self.add(CONSTANT)
        return self.constants[key]


class Tracer:
    """Listens to one run of a function, through `hooks`."""

    def __init__(self, stop_at: int | None) -> None:
        self.graph = Graph()
        self._numbers: dict[Value | None, int] = {}
        self._stop_at = stop_at
        self._limit = MAX_NODES if stop_at is None else stop_at
        self._operands = 0
        self._in_partial = False
        self._refused: TraceError | None = None

    def run(self, fn: Callable[..., Any], inputs: list[Value]) -> Graph:
        """Trace `fn(inputs)`."""
        graph = self.graph
        self._numbers.update({x: graph.add(INPUT) for x in inputs})
        graph.width = len(inputs)
        hooks.tracers[get_ident()] = self
        try:
            result = np.array(fn(inputs), dtype=object)
        finally:
            del hooks.tracers[get_ident()]
            if self._refused:  # even if the function caught it, or NumPy turned it into another error
                raise self._refused
        for x in result.flat:
            if not isinstance(x, (Value, *REAL)):
                raise TraceError(f"a compiled function returns a Value or a list of them, not {type(x).__name__}")
            graph.outputs.append(self._number(x, 0.0) if isinstance(x, Value) else graph.constant(float(x)))
        graph.shape = result.shape
        return graph

    def record(self, node: Value) -> None:
        """Write down a Value that was just made."""
        op, graph, numbers = node._op, self.graph, self._numbers
        ops = graph.ops
        if op is None:
            numbers[node] = graph.constant(node._data)
        elif type(node._a) is tuple:
            self._record_wide(node)
        else:
            a = numbers.get(node._a) or self._number(node._a, node._x)
            b = a if node._y is None else numbers.get(node._b) or self._number(node._b, node._y)
            if ops[a] is CONSTANT and ops[b] is CONSTANT:
                numbers[node] = graph.constant(node._out)
            else:
                numbers[node] = len(ops)
                ops.append(op)
                graph.args.append((a,) if node._y is None else (a, b))
        if len(ops) > self._limit or len(numbers) > MAX_NODES:
            self._stop()

    def _record_wide(self, node: Value) -> None:
        op, graph, known = node._op, self.graph, self._numbers.get
        args = tuple([known(source) or self._number(source, x) for source, x in zip(*operands(node), strict=True)])
        self._operands += len(args)
        if self._operands > MAX_OPERANDS:
            self._stop()
        if all(graph.ops[arg] is CONSTANT for arg in args):
            self._numbers[node] = graph.constant(node._out)
            return
        self._numbers[node] = graph.add(op, args)
        if is_custom(op) and not self._in_partial:
            self._attach_partials(node, args)

    def _attach_partials(self, node: Value, args: tuple[int, ...]) -> None:
        """Trace a custom op's partials like any other code, so that Numba need only compile its value."""
        assert node._op is not None
        given = [x if source is None else source for source, x in zip(node._a, node._x, strict=True)]
        self._in_partial = True
        slopes = node._op.slopes(node._a, given, node)
        self._in_partial = False
        number = self._numbers[node]
        for arg, slope in zip(args, slopes, strict=True):
            if slope is not None:
                by = self._number(slope, 0.0) if isinstance(slope, Value) else self.graph.constant(slope)
                number = self.graph.add(rules.attach.op, (number, arg, by))
        self._numbers[node] = number

    def _number(self, source: Value | None, number: float) -> int:
        if source is None:
            return self.graph.constant(number)
        found = self._numbers.get(source)
        if found is None:  # it was made before the trace began
            found = self._numbers[source] = self.graph.add(LIVE)
            self.graph.live[found] = source
        return found

    def draw(self, generator: np.random.Generator) -> Value:
        """A Value that stands for a fresh draw from `generator`."""
        node, number = Value(0.5), self.graph.add(NOISE)
        self._numbers[node], self.graph.noise[number] = number, generator
        return node

    def allow_peek(self, node: Value, action: str) -> None:
        """Let Python see a number only if it is the same in every call."""
        if node not in self._numbers or self.graph.ops[self._numbers[node]] is not CONSTANT:
            self.refuse(
                f"{action} would freeze a number that depends on an argument or on a closed-over Value",
                "Stay with Values: choose with autograd.where, maximum, minimum, clip or take; "
                "use x.detach() for x.data.",
            )

    def require_traced(self, node: Value) -> None:
        """Let `grad` go through a node only if the trace saw it being computed."""
        if node not in self._numbers or self.graph.ops[self._numbers[node]] is LIVE:
            self.refuse("grad reaches an op that ran outside the compiled function", "Compute it inside.")

    def refuse(self, problem: str, remedy: str) -> NoReturn:
        """End the trace, blaming the user's line that is running now."""
        self._refused = self._refused or refusal(problem, remedy)
        raise self._refused

    def _stop(self) -> NoReturn:
        if self._stop_at is not None:
            self.refuse(*_UNREPEATABLE)
        self.refuse(
            f"the trace has passed the limit of {MAX_NODES:,} nodes or {MAX_OPERANDS:,} operands of dot and sum",
            "Compile a smaller piece, such as one row or one time step, and call it many times.",
        )


_UNREPEATABLE = (
    "the function did different things in two runs on the same arguments, so it uses chance or keeps state",
    "Pass whatever changes as an argument, or draw random numbers with autograd.uniform.",
)


def trace(fn: Callable[[list[Value]], Any], row: Sequence[float], leaf: type[Value]) -> Graph:
    """The graph of `fn(inputs)`, where the inputs are each `leaf(number)` for the numbers of `row`; or a TraceError."""

    def run(stop_at: int | None = None) -> Graph:
        return Tracer(stop_at).run(fn, [leaf(x) for x in row])

    reach = Watch(fn)
    try:
        with refuse_chance(reach.generators, reach.words, run):
            first, second = run(), run()
        if first != second:
            run(stop_at=_first_difference(first, second))  # stops at the line to blame
            raise refusal(*_UNREPEATABLE)
    except Exception:
        reach.restore_modules()  # so that running it eagerly instead starts from where it was
        raise
    return first


def _first_difference(first: Graph, second: Graph) -> int:
    def described(graph: Graph) -> Iterable[object]:
        sources = {number: key for key, number in graph.constants.items()} | graph.live | graph.noise
        return zip(graph.ops, graph.args, map(sources.get, range(len(graph.ops))), strict=True)

    pairs = enumerate(zip(described(first), described(second), strict=False))
    return next((number for number, (a, b) in pairs if a != b), min(len(first.ops), len(second.ops)) - 1)
