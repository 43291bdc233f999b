"""Tracing one row, and confirming that the trace does what the function did on plain numbers."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import count
from types import FrameType, TracebackType

import numpy as np

from autograd.arrays import Array
from autograd.compiler.data import shapes
from autograd.compiler.data.results import Result, floats
from autograd.compiler.data.rows import Rows
from autograd.compiler.data.shapes import Shape
from autograd.compiler.data.table import Draws
from autograd.compiler.errors import Unsupported
from autograd.compiler.ir.graph import Graph
from autograd.compiler.trace import monitor, remedies
from autograd.compiler.trace.blame import changed_argument, changed_state, is_users, line_matching, users_line
from autograd.compiler.trace.constants import Constants
from autograd.compiler.trace.extremes import choosing_with_ops
from autograd.compiler.trace.guards import Guards
from autograd.compiler.trace.observed import ObservedRun
from autograd.compiler.trace.proxies import Proxy, with_proxies
from autograd.compiler.trace.tidying import remove_proxies
from autograd.compiler.trace.tracer import Origin, Reason, Tracer
from autograd.interop.dtypes import Floats
from autograd.source import describe, here, installed_package, locate
from autograd.value import Value


@dataclass(eq=False)
class Path:
    """One run. It stands for every row on which its conditions come out the same."""

    conditions: list[tuple[int, bool]]
    origins: dict[int, Origin]
    outputs: list[int]
    shape: Shape  # of the result
    draws: Draws
    first_draw: str  # the line
    nodes: list[int]  # in the order that the run made them
    numbers: dict[int, set[float]]  # the constants at each site
    cost: int  # roughly, the microseconds that Python takes
    is_built: bool = False  # whether it is part of the executable

    # 1 while the path is known to hold, and 0 from a change of the function's state until it has been traced again.
    is_current: Value = field(default_factory=lambda: Value(1.0))

    def is_same_as(self, other: Path) -> bool:
        """The graph makes no node twice, so equal computations have equal node numbers."""
        mine = self.conditions, self.outputs, self.shape, self.draws
        return mine == (other.conditions, other.outputs, other.shape, other.draws)


class _Differs(Unsupported):
    """The trace and the plain run gave different results."""


def trace(
    fn: Callable[..., object], graph: Graph, constants: Constants, rows: Rows, row: int, run: ObservedRun, plain: Result
) -> Path:
    """The path of a row whose observed `run` was pure, and gave the result `plain`. May raise Unsupported."""
    if run.obstacle:
        raise run.obstacle
    chooses_with_ops = True
    while True:
        tracer = Tracer(graph, constants, run, rows.shapes_of(row))
        tracer.catches_errors = run.catches_errors and not plain.needed_values
        tracer.chooses_with_ops = chooses_with_ops
        try:
            return _trace(fn, tracer, rows, row, plain)
        except Unsupported as failure:
            # Two of our own devices can get in the way of unusual code, so try without each.
            if isinstance(failure, _Differs) and tracer.has_chosen:
                chooses_with_ops = False
            elif constants.may_vary and constants.varying_sites and failure is tracer.failure:
                constants.may_vary = False
            else:
                raise


def _trace(fn: Callable[..., object], tracer: Tracer, rows: Rows, row: int, plain: Result) -> Path:
    def traced(column: int, shape: Shape, numbers: Floats) -> object:
        places = count()
        return with_proxies(shape, numbers, lambda x: tracer.as_input(x, (column, next(places))))

    run, scalars, error = tracer.run, list[Value | float](), None
    tracer.callers[locate()[0]] = 0
    with tracer.observing(), choosing_with_ops(), np.errstate(all="ignore"):
        args, kwargs = rows.arguments(row, traced)
        arguments = Guards(args, kwargs)
        try:
            with monitor.listening(_KeepingOutOfPandas(tracer)) if run.uses_pandas else nullcontext():
                shape = shapes.result_shape(fn(*args, **kwargs), scalars)
        except (Exception, Unsupported) as caught:
            error = caught
    _require_no_effects(run.guards, arguments)
    if tracer.failure:
        raise tracer.failure
    if error:
        line = _raised_at(error.__traceback__)
        raise _Differs(f"on traced numbers the function raises {error!r:.200}", line, remedies.for_error(error))

    outputs = [tracer.node(x) for x in scalars]
    unused_truths = _unused_truths(tracer, outputs)
    for truth in unused_truths:
        tracer.depend_on(truth, Reason.BRANCH, truth.source)
    if shape != plain.shape or not np.allclose(floats(scalars), floats(plain.scalars), 1e-6, 1e-9, equal_nan=True):
        if unused_truths and not run.type_test:
            raise _Differs("`is` tells a traced number from a plain one", _line_with_is(run), remedies.IS_TRUE)
        line = users_line(run.type_test or here())
        raise _Differs("the function tells plain numbers from Values", line, remedies.TYPE_TEST)
    tracer.note_folded_op()
    run.guards.opaque |= tracer.folded_ops  # its number is in the program, and it may depend on anything
    return Path(
        conditions=list(tracer.conditions.items()),
        origins=tracer.origins,
        outputs=outputs,
        shape=shape,
        draws=tuple((generator, method) for generator, method, _ in run.draws[: len(tracer.draws)]),
        first_draw=users_line(tracer.draws[0]) if tracer.draws else "",
        nodes=list(tracer.nodes.values()),
        numbers=tracer.numbers,
        cost=5 + len(tracer.values) + tracer.operands // 12,
    )


def _require_no_effects(guards: Guards, arguments: Guards) -> None:
    """A store of what was there already is unseen in the plain run, as in `top = max(top, x)`. A proxy shows it."""
    if not guards.hold():
        change = changed_state(guards)
        remove_proxies(guards)
        raise change
    if not arguments.hold():
        raise changed_argument(guards)


def _unused_truths(tracer: Tracer, outputs: list[int]) -> list[Value]:
    """Nothing can hear `x is True`. But a bool that has served for nothing else may have been asked just that."""
    truths = [x for x in tracer.values if isinstance(x, Proxy) and x.plain is bool and id(x) in tracer.nodes]
    uses = tracer.graph.uses([*outputs, *tracer.conditions]) if truths else []
    return [x for x in truths if not uses[tracer.nodes[id(x)]]]


def _line_with_is(run: ObservedRun) -> str:
    return line_matching(run.guards, r"\b(is( not)?|case) (True|False)\b")


def _raised_at(traceback: TracebackType | None) -> str:
    line = ""
    while traceback:
        if is_users(code := traceback.tb_frame.f_code):
            line = describe(code.co_filename, traceback.tb_lineno)
        traceback = traceback.tb_next
    return line


class _KeepingOutOfPandas(monitor.Listener):
    """pandas takes a proxy for an object that is no number, and raises no error."""

    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer

    def started(self, frame: FrameType) -> None:
        if installed_package(frame.f_code.co_filename) == "pandas" and any(map(_is_traced, frame.f_locals.values())):
            self._tracer.fail("pandas takes only plain numbers", remedies.PANDAS)


def _is_traced(thing: object) -> bool:
    return isinstance(thing, (Proxy, Array)) or (isinstance(thing, (list, tuple)) and any(map(_is_traced, thing)))
