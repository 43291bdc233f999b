"""Observing one run of a function, and writing its Values down as a graph.

The graph stands for other rows only if Python did the same for them. So whenever Python branches on a number, the
tracer records a *guard*: the condition, and how it came out. A run, with its guards, is a *path*.
"""

from collections.abc import Hashable, Sequence
from typing import Any, NoReturn

import numpy as np

from autograd import rules
from autograd.compiler.errors import Unsupported
from autograd.compiler.ir.graph import CONSTANT, INPUT, VECTOR, WEIGHT, Graph
from autograd.observer import Observer, observer
from autograd.op import Reduction
from autograd.reductions import DOT, TAKE
from autograd.source import Call, here
from autograd.value import LEAF, Value

MAX_NODES = 2_000_000
MAX_OPERANDS = 20_000_000  # of wide ops, such as dot

STAY_WITH_VALUES = (
    "Stay with Values: use autograd.exp and related functions for those of math, and x.detach() for x.data; "
    "choose with autograd.where, max, clip or take."
)
KEEPS_STATE = "Pass whatever changes as an argument."


class ProxyObserver(Observer):
    """Also hears what Python does with the proxies that stand for plain numbers."""

    catches_errors = False  # whether the function has an `except`, and so may tell 1 / 0 from infinity

    def looked_up(self, condition: Value) -> None:
        """A proxy has served as an index or a key. `condition` is that it has its present number."""

    def converted(self, proxy: Value) -> None:
        """A proxy has been turned into a float, as by `math.exp`."""

    def formatted(self, proxy: Value) -> None:
        """A proxy has been turned into text."""


_NOBODY = ProxyObserver()


def proxy_observer() -> ProxyObserver:
    """This thread's observer, if it has an interest in proxies."""
    return found if isinstance(found := observer.get(), ProxyObserver) else _NOBODY


def current_tracer() -> Tracer | None:
    """The trace that this thread is taking, if any."""
    return found if isinstance(found := observer.get(), Tracer) else None


class Tracer(ProxyObserver):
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
        self._since, self._noise = since, noise

    def made(self, value: Value, number: object) -> None:
        self._record(value)
        if type(number) is not float and isinstance(number, Value):  # as in Value(x[0])
            self.nodes[id(value)] = self.node(number)

    def detached(self, value: Value, copy: Value) -> None:
        self._remember(copy, rules.stop_gradient, (self.node(value),))

    def differentiated(self, first: Value) -> None:
        if self.graph.ops[self.node(first)] is WEIGHT:
            self.refuse("grad reaches an op that ran outside the compiled function", "Compute it inside.")

    def branched(self, condition: Value) -> None:
        self._guard(condition, "branching")

    def looked_up(self, condition: Value) -> None:
        self._guard(condition, "looking up")

    def checked(self, condition: Value) -> None:
        self._guard(condition, "checking")

    def _guard(self, condition: Value, action: str) -> None:
        if self.graph.ops[node := self.node(condition)] is not CONSTANT and node not in self.guards:
            self.guards[node], self.places[node] = condition._data != 0, (action, here())

    def mutated(self, what: str) -> None:
        self.refuse(f"{what} cannot be compiled", "Do it outside; autograd.grad works inside.")

    left_graph = mutated

    def read_data(self, value: Value) -> None:
        self._require_constant(value, "reading .data")

    def read_grad(self, value: Value) -> None:
        self._require_constant(value, "reading .grad")

    def converted(self, proxy: Value) -> None:
        self._require_constant(proxy, "reading a number by float() or a math function")

    def formatted(self, proxy: Value) -> None:
        self.may_be_raising = self.graph.ops[self.node(proxy)] is not CONSTANT
        self._require_constant(proxy, "reading a number as text")

    def _require_constant(self, value: Value, action: str) -> None:
        if self.graph.ops[self.node(value)] is not CONSTANT:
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
        if op is LEAF:
            self.nodes[id(value)] = graph.leaf(CONSTANT, value._data)
            return
        inputs: Any = value._inputs
        if type(op) is not Reduction:
            self._remember(value, op, self._arguments(inputs, value._numbers))
        else:
            self.operands += len(inputs)
            self._remember(value, op, self._vectors_of(value))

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
        caller = self.callers.get(call) or graph.sites.caller_of(call, self.callers)
        self.nodes[id(value)] = graph.node(op, args, graph.sites.number(caller, call.code, offset))

    def node(self, x: Any) -> int:
        """The node of a Value or a plain number. A Value that the run did not make is a weight."""
        if not isinstance(x, Value):
            return self.graph.leaf(CONSTANT, float(x))
        if id(x) not in self.nodes:
            if x._serial >= self._since and (x._inputs or hasattr(type(x), "plain")):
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
