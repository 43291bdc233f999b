"""Observing one run of a function on proxies, and writing its Values down as a graph.

The graph stands for other rows only if Python did the same for them. So whenever Python branches on a number, the
tracer records the condition, and how it came out. A run, with its conditions, is a *path*.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from enum import Enum, auto
from typing import NamedTuple, NoReturn

import numpy as np

from autograd import rules
from autograd.compiler.errors import Unsupported
from autograd.compiler.ir.graph import CONSTANT, INPUT, VECTOR, WEIGHT, Graph
from autograd.compiler.trace import purity, remedies
from autograd.compiler.trace.blame import is_users, users_line
from autograd.compiler.trace.constants import Constants
from autograd.compiler.trace.observed import ObservedRun
from autograd.compiler.trace.proxies import Proxy, ProxyObserver, proxy
from autograd.observer import Observer
from autograd.op import Op, Reduction
from autograd.reductions import DOT, TAKE
from autograd.source import Call, Source, here, installed_package, locate
from autograd.value import Value

MAX_NODES = 2_000_000
MAX_OPERANDS = 20_000_000  # of wide ops, such as dot


class Reason(Enum):
    """Why a path depends on a condition."""

    BRANCH = auto()
    LOOKUP = auto()  # a number served as an index or a key
    CHECK = auto()  # the other outcome leads only to an error


class Origin(NamedTuple):
    """Where a condition came from. Paths differ where their `subject` does: the condition, or the key."""

    reason: Reason
    place: Source
    subject: int


class Tracer(ProxyObserver):
    """Adds one path to a graph. What it cannot record becomes its `failure`, and the function runs on to its end."""

    def __init__(self, graph: Graph, constants: Constants, run: ObservedRun, shapes: Hashable) -> None:
        self.graph = graph
        self.run = run  # of the same row, on plain numbers
        self.conditions: dict[int, bool] = {}
        self.origins: dict[int, Origin] = {}
        self.failure: Unsupported | None = None
        self.nodes: dict[int, int] = {}  # by the id of each Value,
        self.values: list[Value] = []  # which must therefore stay alive
        self.callers: dict[Call, int] = {}
        self.operands = 0
        self.numbers: dict[int, set[float]] = defaultdict(set)  # the constants at each site
        self.draws: list[Source] = []
        self.folded_ops: dict[int, object] = {}  # custom ops that were called on constants alone
        self._latest_call: Op | None = None
        self.chooses_with_ops = True  # whether Python's max and min are to take no branch
        self.has_chosen = False
        self._constants = constants
        self._leaves: set[int] = set()  # the ids of those that this run made
        self._route = [shapes]  # and then the conditions so far
        self._inputs: dict[tuple[int, int, str], int] = {}

    def fail(self, problem: str, remedy: str) -> None:
        """Give up on the trace, blaming the user's line that is running now."""
        self.failure = self.failure or Unsupported(problem, users_line(here()), remedy)

    def stop(self, problem: str, remedy: str) -> NoReturn:
        """Fail, and do not let the function run on."""
        self.fail(problem, remedy)
        assert self.failure
        raise self.failure

    # Nodes

    def made(self, value: Value, number: object) -> None:
        self.values.append(value)
        inputs = value._inputs
        if not inputs:
            self._leaves.add(id(value))
            if type(number) is not float and isinstance(number, Value):  # as in Value(x[0])
                self.nodes[id(value)] = self.node(number)
            return
        self.operands += len(inputs)
        if len(self.values) > MAX_NODES or self.operands > MAX_OPERANDS:
            self.stop(
                f"the trace has passed the limit of {MAX_NODES:,} nodes or {MAX_OPERANDS:,} operands",
                "Compile a smaller piece, such as one row or one time step, and call it many times.",
            )
        op, site = value._op, self._site_of(value)
        args = tuple(map(self.nodes.get, map(id, inputs)))
        if None in args:
            args = tuple(self._operands(value, args, site))
        self._remember(value, op, self._as_vectors(op, args) if type(op) is Reduction else args, site)  # type: ignore[arg-type]

    def _operands(self, value: Value, known: Sequence[int | None], site: int) -> Iterator[int]:
        # Machine code for x ** 2 is much quicker than for a power in general.
        settings = () if value._op is rules.power else self.run.guards.settings
        for x, number, node in zip(value._inputs, value._numbers, known, strict=True):
            if x is None and id(number) in settings:
                self._constants.varying_sites.add(site)
            yield node if node is not None else self._constant(number, site) if x is None else self.node(x)

    def _as_vectors(self, op: Op, args: tuple[int, ...]) -> tuple[int, ...]:
        node = self.graph.node
        if op is DOT:
            return node(VECTOR, args[: len(args) // 2]), node(VECTOR, args[len(args) // 2 :])
        if op is TAKE:
            return node(VECTOR, args[:-1]), args[-1]
        return (node(VECTOR, args),)

    def _remember(self, value: Value, op: Op, args: tuple[int, ...], site: int) -> None:
        graph = self.graph
        if not graph.varying[args[-1]] and graph.are_constant(args):
            self.nodes[id(value)] = graph.leaf(CONSTANT, value._out)
        else:
            self.nodes[id(value)] = graph.node(op, args, site)
            if op is self._latest_call:
                self._latest_call = None

    def _site_of(self, value: Value) -> int:
        call, sites = value._call, self.graph.sites
        caller = self.callers.get(call) or sites.caller_of(call, self.callers)
        return sites.number(caller, call.code, value._offset)

    def _constant(self, number: float, site: int) -> int:
        graph, constants = self.graph, self._constants
        if not constants.may_vary or site not in constants.varying_sites:
            self.numbers[site].add(number)
            return graph.leaf(CONSTANT, number)
        # Two runs that have met the same conditions have done the same things, and so can share their inputs.
        use = site, len(self._route), number.hex()
        if use not in self._inputs:
            leaf = constants.input_for((len(self._inputs), *self._route), number)
            site = graph.sites.part(site, "input")
            self._inputs[use] = graph.node(rules.stop_gradient, (graph.leaf(WEIGHT, leaf),), site)
        return self._inputs[use]

    def node(self, x: Value | float) -> int:
        """The node of a Value or a plain number. A Value that the run did not make is a weight."""
        if not isinstance(x, Value):
            return self._constant(float(x), 0)
        if id(x) not in self.nodes:
            is_own = id(x) in self._leaves
            self.nodes[id(x)] = self._constant(x._data, self._site_of(x)) if is_own else self.graph.leaf(WEIGHT, x)
        return self.nodes[id(x)]

    def as_input(self, value: Value, key: Hashable) -> Value:
        """Let a new leaf stand for one of the numbers of each row."""
        self.nodes[id(value)] = self.graph.leaf(INPUT, key)
        return value

    def detached(self, value: Value, copy: Value) -> None:
        self._remember(copy, rules.stop_gradient, (self.node(value),), self._site_of(copy))

    def draw(self, generator: np.random.Generator, method: str) -> Value:
        place = len(self.draws)
        self.draws.append(here())
        if [each[:2] for each in self.run.draws[place : place + 1]] != [(generator, method)]:
            self.fail("the function draws differently for Values", remedies.TYPE_TEST)
            return proxy(float, 0.5)
        return self.as_input(proxy(float, self.run.draws[place][2]), ("noise", place))

    @contextmanager
    def calling_out(self, op: Op) -> Iterator[None]:
        self.note_folded_op()
        self._latest_call = op
        with Observer().observing():
            yield

    def note_folded_op(self) -> None:
        """The latest call of a custom op has made no node, if it is still noted."""
        if self._latest_call:
            self.folded_ops[id(self._latest_call)] = self._latest_call

    # Conditions

    def branched(self, condition: Value) -> None:
        self.depend_on(condition, Reason.BRANCH, here())

    def checked(self, condition: Value) -> None:
        self.depend_on(condition, Reason.CHECK, here())

    def looked_up(self, key: Proxy) -> None:
        graph, subject = self.graph, self.node(key)
        place = here()
        if type(self.run.callees.get((id(place.call.code), place.offset))) is purity.CACHED_FUNCTION:
            self.stop("a number goes into a cached function", remedies.CACHE)  # or the proxy would be left there
        if graph.ops[subject] is not CONSTANT:
            is_nan = key._data != key._data
            op, other = (rules.not_equal, subject) if is_nan else (rules.equal, graph.leaf(CONSTANT, key._data))
            call, offset = locate(calls_up=1)
            site = graph.sites.number(graph.sites.caller_of(call, self.callers), call.code, offset)
            self._add_condition(graph.node(op, (subject, other), site), True, Origin(Reason.LOOKUP, place, subject))

    def depend_on(self, condition: Value, reason: Reason, place: Source) -> None:
        """Let the path hold only for rows on which `condition` comes out as it has now."""
        node = self.node(condition)
        if self.graph.ops[node] is not CONSTANT:
            self._add_condition(node, condition._data != 0, Origin(reason, place, node))

    def _add_condition(self, node: int, outcome: bool, origin: Origin) -> None:
        if node not in self.conditions:
            self.conditions[node] = outcome
            self.origins[node] = origin
            if origin.reason is not Reason.CHECK:
                self._route.append((node, outcome))

    # What a graph cannot record

    def differentiated(self, first: Value) -> None:
        if self.graph.ops[self.node(first)] is WEIGHT:
            self.fail("grad reaches an op that ran outside the compiled function", "Compute it inside.")

    def mutated(self, what: str) -> None:
        self.fail(f"{what} changes Values outside the function", remedies.MUTATION)

    def left_graph(self, what: str, remedy: str) -> None:
        self.fail(f"{what} cannot be compiled", remedy)

    def read_data(self, value: Value) -> None:
        self._require_constant(value, "reading .data", remedies.DATA)

    def read_grad(self, value: Value) -> None:
        self._require_constant(value, "reading .grad", remedies.GRAD)

    def formatted(self, number: Proxy) -> None:
        self._require_constant(number, "writing it as text", remedies.TEXT)

    def converted(self, number: Proxy) -> None:
        if not self.failure and self.graph.ops[self.node(number)] is not CONSTANT:
            call, offset = here()
            if is_users(call.code):
                remedy = remedies.for_conversion(self.run.callees.get((id(call.code), offset)))
                self._require_constant(number, "turning it into a float", remedy)
            else:
                self.fail(f"{installed_package(call.code.co_filename)} takes only plain numbers", remedies.NATIVE)

    def _require_constant(self, value: Value, action: str, remedy: str) -> None:
        if self.graph.ops[self.node(value)] is not CONSTANT:
            self.fail(f"a number depends on an argument or a weight, and {action} would freeze it", remedy)
