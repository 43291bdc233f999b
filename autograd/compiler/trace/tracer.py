"""Listening to one run of a function, and writing its Values down as a graph.

The graph stands for other rows only if Python did the same for them. So whenever Python branches on a number, the
tracer records a *guard*: the condition, and how it came out. A run, with its guards, is a *path*.
"""

import threading
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from operator import mul
from typing import Any, NoReturn

import numpy as np

from autograd import rules
from autograd.compiler.errors import Unsupported
from autograd.compiler.ir.graph import CONSTANT, INPUT, VECTOR, WEIGHT, Graph
from autograd.compiler.trace.vectors import Halves, Vectors
from autograd.op import Reduction
from autograd.reductions import DOT, TAKE, dot, shortcuts
from autograd.source import Call, here
from autograd.value import Value, observers

MAX_NODES = 2_000_000
MAX_OPERANDS = 20_000_000  # of wide ops, such as dot

STAY_WITH_VALUES = (
    "Stay with Values: use autograd.exp and related functions for those of math, and x.detach() for x.data; "
    "choose with autograd.where, max, clip or take."
)
KEEPS_STATE = "Pass whatever changes as an argument."


class Listener:
    """Hears what this thread does with Values."""

    catches_errors = False  # whether the function has an `except`, and so may tell 1 / 0 from infinity

    def hear(self, action: str, values: Any) -> None:
        """Called for each `notify`."""

    @contextmanager
    def listening(self) -> Iterator[None]:
        outer, _thread.listener = _thread.listener, self
        with _changing:
            _active.add(self)
            observers[:], shortcuts[:] = [_relay], [_known_dot]
        try:
            yield
        finally:
            _thread.listener = outer
            with _changing:
                _active.discard(self)
                observers[:], shortcuts[:] = ([_relay], [_known_dot]) if _active else ([], [])


class _Thread(threading.local):
    listener: Listener | None = None


_thread, _changing, _active = _Thread(), threading.Lock(), set[Listener]()


def _relay(action: str, values: Any) -> None:
    if listener := _thread.listener:
        listener.hear(action, values)


def _known_dot(left: tuple[Any, ...], right: tuple[Any, ...]) -> tuple[Any, ...] | None:
    """The inputs, numbers and result of a `dot`, without going over each operand in Python."""
    if not isinstance(tracer := _thread.listener, Tracer) or not left:
        return None
    a, b = tracer._vectors.find(left, tracer._vector), tracer._vectors.find(right, tracer._vector)
    if not a or not b or (a.are_plain and b.are_plain):
        return None
    tracer._dot_of = a.node, b.node
    return Halves(a.values, b.values), Halves(a.numbers, b.numbers), sum(map(mul, a.numbers, b.numbers))


def current_listener() -> Listener | None:
    """Whoever is listening to this thread."""
    return _thread.listener


def current_tracer() -> Tracer | None:
    """The trace that this thread is taking, if any."""
    return listener if isinstance(listener := _thread.listener, Tracer) else None


class Tracer(Listener):
    """Adds one path to a graph. Computed Values from serial number `since` on were left behind by other runs."""

    def __init__(self, graph: Graph, since: int, noise: Sequence[float]) -> None:
        self.graph, self.operands = graph, 0
        self.guards: dict[int, bool] = {}
        self.places: dict[int, Any] = {}  # what kind of look made each guard, and where
        self.draws: list[tuple[np.random.Generator, str]] = []
        self.refusal: Unsupported | None = None
        self.may_be_raising = False  # whether the refusal may have come from writing an error message
        self.nodes: dict[int, int] = {}  # by the id of each Value,
        self.values: list[Value] = []  # which must therefore stay alive
        self.callers: dict[Call, int] = {}
        self._dot_of: tuple[int, ...] = ()
        self._since, self._noise, self._vectors = since, noise, Vectors()

    def hear(self, action: str, values: Any) -> None:
        if self._vectors.is_comparing:
            pass
        elif action == "making":
            self._record(values[0])
        elif action == "copying":
            if isinstance(values[0], Value):
                self.nodes[id(values[1])] = self.node(values[0])
        elif action == "detaching":
            self._remember(values[1], rules.stop_gradient, (self.node(values[0]),))
        elif action == "differentiating":
            if values and self.graph.ops[self.node(values[0])] is WEIGHT:
                self.refuse("grad reaches an op that ran outside the compiled function", "Compute it inside.")
        elif action in ("branching", "looking up", "checking"):
            if self.graph.ops[node := self.node(values[0])] is not CONSTANT and node not in self.guards:
                self.guards[node], self.places[node] = values[0]._data != 0, (action, here())
        elif not action.startswith("reading") or not values:
            self.refuse(f"{action} cannot be compiled", "Do it outside; autograd.grad works inside.")
        elif self.graph.ops[self.node(values[0])] is not CONSTANT:
            self.may_be_raising = action.endswith("text")
            self.refuse(f"{action} would freeze a number that depends on an argument or on a weight", STAY_WITH_VALUES)

    def _record(self, value: Value) -> None:
        op, graph = value._op, self.graph
        self.values.append(value)
        if len(self.values) > MAX_NODES or self.operands > MAX_OPERANDS:
            self.refuse(
                f"the trace has passed the limit of {MAX_NODES:,} nodes or {MAX_OPERANDS:,} operands of dot and sum",
                "Compile a smaller piece, such as one row or one time step, and call it many times.",
                is_error=True,
            )
        if op is None:
            self.nodes[id(value)] = graph.leaf(CONSTANT, value._data)
            return
        inputs: Any = value._inputs
        if type(op) is not Reduction:
            self._remember(value, op, self._arguments(inputs, value._numbers))
        else:
            self.operands += len(inputs)
            self._remember(value, op, self._dot_of if type(inputs) is Halves else self._vectors_of(value))

    def _arguments(self, inputs: Sequence[Any], numbers: Sequence[float]) -> Any:
        args = tuple(map(self.nodes.get, map(id, inputs)))
        if None not in args:
            return args
        return tuple([self.node(number if x is None else x) for x, number in zip(inputs, numbers, strict=True)])

    def _vector(self, inputs: Sequence[Any], numbers: Sequence[float]) -> int:
        return self.graph.node(VECTOR, self._arguments(inputs, numbers))

    def _vectors_of(self, reduction: Value) -> tuple[int, ...]:
        inputs, numbers, half = reduction._inputs, reduction._numbers, len(reduction._inputs) // 2
        if reduction._op is TAKE:
            return self._vector(inputs[:-1], numbers[:-1]), *self._arguments(inputs[-1:], numbers[-1:])
        if reduction._op is DOT:
            return self._vector(inputs[:half], numbers[:half]), self._vector(inputs[half:], numbers[half:])
        return (self._vector(inputs, numbers),)

    def _remember(self, value: Value, op: Any, args: tuple[int, ...]) -> None:
        graph, call, offset = self.graph, value._call, value._offset
        if not graph.varying[args[-1]] and graph.are_constant(args):
            self.nodes[id(value)] = graph.leaf(CONSTANT, value._out)
            return
        if op is DOT and not isinstance(value._inputs, Halves):  # as for a known one, its site is the call of `dot`
            inner = call
            while inner.code is not dot.__code__ and inner.caller is not None:
                inner = inner.caller
            call, offset = (inner if inner.caller is None else inner.caller), inner.offset
        caller = self.callers.get(call) or graph.sites.caller_of(call, self.callers)
        self.nodes[id(value)] = graph.node(op, args, graph.sites.number(caller, call.code, offset))

    def node(self, x: Any) -> int:
        """The node of a Value or a plain number. A Value that the run did not make is a weight."""
        if not isinstance(x, Value):
            return self.graph.leaf(CONSTANT, float(x))
        if id(x) not in self.nodes:
            if x._serial >= self._since and (x._op or hasattr(type(x), "plain")):
                self.refuse("the function keeps state: it uses a Value that an earlier call made", KEEPS_STATE)
            self.nodes[id(x)] = self.graph.leaf(WEIGHT, x)
        return self.nodes[id(x)]

    def as_input(self, value: Value, key: Hashable) -> Value:
        """Let a new leaf stand for one of the numbers of each row."""
        self.nodes[id(value)] = self.graph.leaf(INPUT, key)
        return value

    def draw(self, generator: np.random.Generator, method: str) -> tuple[Hashable, float]:
        """The key of the input that will hold a fresh draw, and a number to go on with."""
        place = len(self.draws)
        self.draws.append((generator, method))
        if not place:
            self.places[-1] = "drawing", here()
        return ("noise", place), self._noise[place] if place < len(self._noise) else 0.5

    def refuse(self, problem: str, remedy: str, *, is_error: bool = False) -> NoReturn:
        """End the trace, blaming the user's line that is running now."""
        self.refusal = self.refusal or Unsupported(problem, here(), remedy, is_error=is_error)
        raise self.refusal
